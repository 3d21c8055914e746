// The built-ins for lists, whose lengths and names are always known while compiling.
#include "compiler/frontend/builtins/lists.h"

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/selection.h"

namespace rcudaenv::compiler {
namespace {

// The positions, from 0, that the one subscript of a list selects.
std::vector<std::size_t> positions_in(Lowering& lowering, const Value& list,
                                      const Arguments& subscripts, bool may_extend) {
  if (!list->dim.empty())
    lowering.refuse("`[` can't subscript a data frame. Use `d$x[i]` or `d[[\"x\"]][i]`.");
  if (subscripts.size() > 1) lowering.refuse("A list takes one subscript.");
  const Value chosen = select_elements(lowering, list, subscripts, may_extend).positions;
  if (!is_known(lowering, chosen))
    lowering.refuse("What `[` selects from a list can't depend on the data or the parameters.");
  std::vector<std::size_t> positions;
  for (const double position : to_object(lowering, chosen, "A subscript").numbers) {
    if (!(position >= 0 && position < (may_extend ? 1e5 : list->size())))
      lowering.refuse("The list has no such element.");
    positions.push_back(static_cast<std::size_t>(position));
  }
  return positions;
}

// `list`, with an empty field for each name in the subscript that it lacks.
Value with_new_names(Lowering& lowering, const Value& list, const Arguments& subscripts) {
  const Value subscript = subscripts.size() == 1 ? subscripts[0].value : nullptr;
  if (!subscript || subscript->kind != Kind::text || !list->dim.empty()) return list;
  Arguments parts = parts_of(list);
  for (const Argument& part : elements_of(lowering, subscript)) {
    const std::string name = constant_text(part.value).value_or("");
    if (!any_of(parts, [&](const Argument& old) { return old.name == name; }))
      parts.push_back({name, lowering.null()});
  }
  return make_list(lowering.ir, parts);
}

// The fields of the lists among `parts`, and the elements of the vectors, named as c() names them.
Arguments spliced(Lowering& lowering, const Arguments& parts) {
  Arguments all;
  for (const Argument& part : parts) {
    Arguments own = elements_of(lowering, part.value);
    for (int i = 0; i < count_of(own); ++i)
      item(own, i).name = joined_name(part.name, item(own, i).name, i, count_of(own));
    append(all, own);
  }
  return all;
}

Value flattened(Lowering& lowering, Arguments parts, bool is_recursive, const Value& uses_names) {
  for (Argument& part : parts) {
    if (is_recursive && part.value->kind == Kind::list)
      part.value = flattened(lowering, parts_of(part.value), true, nullptr);
  }
  const Value all = combine(lowering, parts);
  const auto has_lost = [](const Argument& part) { return part.value->has_lost_names; };
  if (!lowering.flag(uses_names, "`use.names`", true)) return with_names(all, nullptr);
  return any_of(parts, has_lost) ? with(all, [](ValueData& x) { x.has_lost_names = true; }) : all;
}

Value join(const Call& call) {
  Lowering& lowering = call.lowering;
  return flattened(lowering, call.dots, lowering.flag(call[0], "`recursive`", false), call[1]);
}

Value unlist(const Call& call) {
  Lowering& lowering = call.lowering;
  if (call[0]->kind != Kind::list) return call[0];
  return flattened(lowering, parts_of(call[0]), lowering.flag(call[1], "`recursive`", true),
                   call[2]);
}

Value do_call(const Call& call) {
  Lowering& lowering = call.lowering;
  return lowering.call(as_function(lowering, call[0]), elements_of(lowering, call[1]));
}

Value with_fields(Lowering& lowering, const Expr& call) {
  const std::vector<const Expr*> args = match_code(lowering, {"data", "expr"}, call);
  if (args[0] == nullptr || args[1] == nullptr) lowering.refuse("An argument is missing.");
  const Value data = lowering.evaluate(*args[0]);
  if (data->kind == Kind::unusable) lowering.refuse(data->problem);
  if (data->kind != Kind::list && data->kind != Kind::null)
    lowering.refuse("`with()` needs a list, not " + describe(data) + ". Use `as.list()`.");
  if (!data->fields.empty() && !has_names(data))
    lowering.refuse("`with()` needs a list with names.");
  Variables variables;
  for (const Argument& part : elements_of(lowering, data)) variables.emplace(part.name, part.value);
  return lowering.evaluate_among(std::move(variables), *args[1]);
}

Value local(Lowering& lowering, const Expr& call) {
  const Expr* code = match_code(lowering, {"expr"}, call)[0];
  if (code == nullptr) lowering.refuse("An argument is missing.");
  return lowering.evaluate_among({}, *code);
}

}  // namespace

Value make_list(Ir& ir, const Arguments& parts) {
  ValueData list{Kind::list, ir.number(count_of(parts))};
  Strings names;
  for (const Argument& part : parts) {
    names.push_back(part.name);
    list.fields.push_back(part.value);
  }
  list.names = std::make_shared<Strings>(names);
  return make_value(std::move(list));
}

bool has_names(const Value& x) {
  return x->names && any_of(*x->names, [](const std::string& name) { return !name.empty(); });
}

std::string joined_name(const std::string& outer, const std::string& own, int position, int count) {
  if (outer.empty()) return own;
  if (!own.empty()) return outer + "." + own;
  return count > 1 ? outer + std::to_string(position + 1) : outer;
}

Value element_of(const Value& x, Term position) {
  if (x->kind == Kind::list) return item(x->fields, static_cast<int>(position->number));
  return with(like(make_scalar(x->at(position)), x), [&](ValueData& y) { y.time = x->time; });
}

Arguments elements_of(Lowering& lowering, const Value& x) {
  if (!x->is_vector()) return parts_of(x);
  const Value listed = lowering.listed(x);
  Arguments elements;
  for (int i = 0; i < listed->size(); ++i)
    elements.push_back(
        {x->names ? item(*x->names, i) : "", element_of(listed, lowering.ir.number(i))});
  return elements;
}

Value combine(Lowering& lowering, const Arguments& parts) {
  const auto needs_list = [](const Argument& part) {
    return part.value->kind == Kind::list || part.value->kind == Kind::function;
  };
  return any_of(parts, needs_list) ? make_list(lowering.ir, spliced(lowering, parts))
                                   : concatenate(lowering, parts);
}

Value sublist(Lowering& lowering, const Value& list, const Arguments& subscripts) {
  const Arguments parts = parts_of(list);
  Arguments chosen;
  for (const std::size_t position : positions_in(lowering, list, subscripts, false))
    chosen.push_back(parts[position]);
  return make_list(lowering.ir, chosen);
}

Value replace_sublist(Lowering& lowering, const Value& list, const Arguments& subscripts,
                      const Value& value) {
  const Value longer = with_new_names(lowering, list, subscripts);
  const std::vector<std::size_t> positions = positions_in(lowering, longer, subscripts, true);
  const Arguments values = elements_of(lowering, value);
  if (!values.empty() && positions.size() % values.size() != 0) {
    lowering.refuse("It replaces " + std::to_string(positions.size()) + " elements with " +
                    std::to_string(values.size()) + ".");
  }
  Arguments parts = parts_of(longer);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    parts.resize(std::max(parts.size(), positions[i] + 1), {"", lowering.null()});
    parts[positions[i]].value = values.empty() ? nullptr : values[i % values.size()].value;
  }
  remove_where(parts, [](const Argument& part) { return !part.value; });
  return make_list(lowering.ir, parts);
}

Builtins list_builtins() {
  using C = const Call&;
  return {
      {"list", "...", [](C call) { return make_list(call.ir, call.dots); }},
      {"as.list", "x",
       [](C call) {
         const bool varies = call[0]->is_vector() && !call[0]->has_fixed_length();
         return varies ? without_shape(call[0])
                       : make_list(call.ir, elements_of(call.lowering, call[0]));
       }},
      {"c", "..., recursive?, use.names?", join},
      {"unlist", "x, recursive?, use.names?", unlist},
      {"do.call", "what, args", do_call},
      form("with", with_fields),
      form("local", local),
  };
}

}  // namespace rcudaenv::compiler
