// The built-ins that ask what kind of thing a value is, and what attributes it has.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/builtins/lists.h"

namespace rcudaenv::compiler {
namespace {

bool is_time(const Value& x) { return x->time.form != Time::Form::none; }
bool is_factor(const Value& x) { return x->kind == Kind::factor || x->kind == Kind::ordered; }
bool is_data_frame(const Value& x) { return x->kind == Kind::list && !x->dim.empty(); }
bool is_atomic(const Value& x) { return x->is_vector() && x->kind != Kind::null; }

std::size_t rank_of(const Value& x) {
  if (!x->is_vector()) return 0;
  return x->is_array ? 1 : extents_of(x).size();
}

// A vector in R's sense has no attribute but names.
bool is_bare(const Value& x) {
  return (is_atomic(x) || x->kind == Kind::list) && !is_factor(x) && !is_time(x) &&
         !is_data_frame(x) && rank_of(x) == 0;
}

std::string mode_of(const Value& x) {
  switch (x->kind) {
    case Kind::null:
      return "NULL";
    case Kind::logical:
      return "logical";
    case Kind::text:
      return "character";
    case Kind::list:
      return "list";
    case Kind::function:
      return "function";
    default:
      return "numeric";
  }
}

std::string type_of(const Value& x) {
  if (x->kind == Kind::function) return x->builtin != nullptr ? "builtin" : "closure";
  if (mode_of(x) != "numeric") return mode_of(x);
  return x->kind == Kind::real ? "double" : "integer";
}

Strings class_of(const Lowering& lowering, const Value& x) {
  using Form = Time::Form;
  if (is_data_frame(x)) return {"data.frame"};
  if (x->kind == Kind::list) lowering.refuse("A list has no class in a kernel. Use `is.list()`.");
  if (x->time.form == Form::date) return {"Date"};
  if (x->time.form == Form::instant) return {"POSIXct", "POSIXt"};
  if (x->time.form == Form::difference) return {"difftime"};
  if (x->kind == Kind::ordered) return {"ordered", "factor"};
  if (x->kind == Kind::factor) return {"factor"};
  if (rank_of(x) > 0) return rank_of(x) == 2 ? Strings{"matrix", "array"} : Strings{"array"};
  return {x->kind == Kind::integer ? "integer" : mode_of(x)};
}

Arguments known_attributes(const Value& x) {
  return x->attributes && x->attributed == x->elements ? parts_of(x->attributes) : Arguments();
}

Value own_attribute(const Call& call) {
  for (const Argument& attribute : known_attributes(call[0])) {
    if (attribute.name == constant_text(call[1])) return attribute.value;
  }
  call.lowering.refuse(
      "A kernel can read only an attribute that the function has set, on a value that hasn't "
      "changed since.");
}

Value with_own_attribute(const Call& call) {
  Arguments attributes = {{constant_text(call[1]).value_or(""), call[2]}};
  append(attributes, known_attributes(call[0]));
  return with(call[0], [&](ValueData& x) {
    x.attributes = make_list(call.ir, attributes);
    x.attributed = x.elements;
  });
}

Builtin test(const char* name, bool (*holds)(const Value&)) {
  return {name, "x", [=](const Call& call) { return answer(call, holds(call[0])); }};
}

template <Kind Wanted>
bool is_kind(const Value& x) {
  return x->kind == Wanted;
}

}  // namespace

Builtins type_builtins() {
  using C = const Call&;
  using V = const Value&;
  return {
      test("is.null", is_kind<Kind::null>),
      test("is.logical", is_kind<Kind::logical>),
      test("is.integer", is_kind<Kind::integer>),
      test("is.double", is_kind<Kind::real>),
      test("is.character", is_kind<Kind::text>),
      test("is.ordered", is_kind<Kind::ordered>),
      test("is.list", is_kind<Kind::list>),
      test("is.function", is_kind<Kind::function>),
      test("is.numeric",
           [](V x) { return (x->kind == Kind::integer || x->kind == Kind::real) && !is_time(x); }),
      test("is.complex", [](V) { return false; }),
      test("is.factor", is_factor),
      test("is.data.frame", is_data_frame),
      test("is.atomic", is_atomic),
      test("is.matrix", [](V x) { return rank_of(x) == 2; }),
      test("is.array", [](V x) { return rank_of(x) > 0; }),
      test("is_bare", is_bare),
      {"own_attribute", "x, name", own_attribute},
      {"with_own_attribute", "x, name, value", with_own_attribute},
      {"mode", "x", [](C call) { return make_text(call.ir, {mode_of(call[0])}); }},
      {"typeof", "x", [](C call) { return make_text(call.ir, {type_of(call[0])}); }},
      {"class", "x", [](C call) { return make_text(call.ir, class_of(call.lowering, call[0])); }},
      {"names", "x",
       [](C call) {
         return has_names(call[0]) ? make_text(call.ir, *call[0]->names) : call.lowering.null();
       }},
  };
}

}  // namespace rcudaenv::compiler
