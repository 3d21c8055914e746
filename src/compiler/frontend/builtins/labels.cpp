// The built-ins for factors and text, which kernels hold as codes.
#include "compiler/frontend/core/labels.h"

#include <rcudaenv/core/bits.h>

#include "compiler/frontend/builtins/builtins.h"

namespace rcudaenv::compiler {
namespace {

Environment& r_session(const Lowering& lowering) { return *lowering.frame().closure->environment; }

bool is_constant(const Value& x) {
  return x->has_fixed_length() &&
         (x->size() == 0 || (x->at(0).is_constant() && x->at(x->size() - 1).is_constant()));
}

Value as_text(Lowering& lowering, const Value& x) {
  if (x->has_labels()) return x;
  if (x->time.form != Time::Form::none && x->time.form != Time::Form::difference) {
    lowering.refuse(
        "A date or time can't be compared with text, or turned into it. Convert the text outside "
        "the function, as in `cutoff <- as.Date(\"2021-09-01\")`, and use `cutoff`.");
  }
  std::vector<double> numbers;
  Terms codes;
  for (const Term number : lowering.items(lowering.numeric(x))) {
    if (!number.is_constant())
      lowering.refuse("A factor or text can be compared only with labels or constants.");
    if (!is_na(number->number)) numbers.push_back(number->number);
    codes.push_back(is_na(number->number) ? number : lowering.ir.number(count_of(numbers)));
  }
  const Strings labels = r_session(lowering).as_character(numbers, x->kind);
  return with(make_vector(lowering.ir, codes, Kind::text),
              [&](ValueData& y) { y.labels = std::make_shared<Strings>(labels); });
}

// `y` in the codes of `x`, with a warning for a constant label that `x` never has.
Value in_codes_of(Lowering& lowering, const Value& x, const Value& y, double absent) {
  for (const Term code : is_constant(y) && !is_constant(x) ? lowering.items(y) : Terms()) {
    if (!code.is_constant() || is_nan(code->number)) continue;
    const std::string& label = item(*y->labels, static_cast<int>(code->number) - 1);
    if (!contains(*x->labels, label)) lowering.diagnostics.warnings.unknown_labels.insert(label);
  }
  return recode(lowering, y, x->labels, absent);
}

// Folds `step(found, is_same, position)` over the table, for each element of the first argument.
// `is_same` is a logical, which is NA only where a quick formula gave up.
Value search_table(const Call& call, Kind kind, Term (*step)(Term, Term, Term)) {
  Lowering& lowering = call.lowering;
  const bool by_label = call[0]->has_labels() || call[1]->has_labels();
  const Value x = by_label ? as_text(lowering, call[0]) : call.numbers(0);
  const Value table =
      by_label ? in_codes_of(lowering, x, as_text(lowering, call[1]), 0) : call.numbers(1);
  const auto search = [=, &lowering](const Terms& args) {
    const Term y = args[0];
    return lowering.fold(table, {number(y, 0)}, [&](const Terms& found, Term entry, Term position) {
      const Term both_missing =
          is_missing(y) & is_missing(entry) &
          equal(logical(apply(Op::is_na, y)), logical(apply(Op::is_na, entry)));
      const Term is_same = unless_approximate(lowering, equal(y, entry) | both_missing,
                                              entry->approximate ? y - entry : y);
      return Terms{step(found[0], is_same, position)};
    })[0];
  };
  const Value codes = by_label ? recode(lowering, x, x->labels, 0) : x;  // a label may repeat
  return lowering.map({without_shape(codes)}, kind, search);
}

Value is_among(const Call& call) {
  return search_table(call, Kind::logical,
                      [](Term found, Term is_same, Term) { return logical_or(found, is_same); });
}

// match(), with 0 where there is no match.
Value first_match(const Call& call) {
  return search_table(call, Kind::integer, [](Term found, Term is_same, Term position) {
    return select(equal(found, 0), is_same * (position + 1), found);
  });
}

Value as_character(const Call& call) {
  return with(as_text(call.lowering, call[0]), [](ValueData& x) { x.kind = Kind::text; });
}

Value levels(const Call& call) {
  const bool is_factor = call[0]->has_labels() && call[0]->kind != Kind::text;
  return is_factor ? make_text(call.ir, *call[0]->labels) : call.lowering.null();
}

// The `given` names of `count` things, or null for NULL.
SharedStrings names_for(Lowering& lowering, const Value& given, Term count) {
  if (given->kind == Kind::null) return nullptr;
  const Value texts = as_text(lowering, given);
  Strings names;
  for (const Term code : lowering.items(texts)) {
    const double position = lowering.constant(make_scalar(code), "A name");
    names.push_back(item(*texts->labels, static_cast<int>(position) - 1));
  }
  if (count != texts->length) lowering.refuse("It needs one name for each element.");
  return std::make_shared<Strings>(names);
}

Value set_names(const Call& call) {
  return with_names(call[0], names_for(call.lowering, call[1], call[0]->length));
}

Value set_matrix_names(const Call& call) {
  const Terms extents = extents_of(call.numbers(0));
  if (extents.size() != 2) call.lowering.refuse("It takes a matrix.");
  return with(call[0], [&](ValueData& x) {
    x.row_names = names_for(call.lowering, call[1], extents[0]);
    x.column_names = names_for(call.lowering, call[2], extents[1]);
  });
}

Value as_names(const Call& call, const SharedStrings& names) {
  return names ? make_text(call.ir, *names) : call.lowering.null();
}

}  // namespace

Value parse_numbers(Lowering& lowering, const Value& text) {
  Terms numbers;
  for (const double x : r_session(lowering).as_numeric(*text->labels))
    numbers.push_back(lowering.ir.number(x));
  return look_up_codes(lowering, text, numbers, Kind::real);
}

Value compare_labels(Lowering& lowering, Value x, Value y, bool orders,
                     const std::function<Term(Term, Term)>& compare) {
  x = as_text(lowering, x);
  y = as_text(lowering, y);
  const bool keeps_y = orders ? x->kind != Kind::ordered : is_constant(x);
  const Value& kept = keeps_y ? y : x;
  if (orders && kept->kind != Kind::ordered)
    lowering.refuse("Of text and factors, only an ordered factor has an order.");
  const Value own = recode(lowering, kept, kept->labels, 0);  // a label may repeat in text
  const Value other = in_codes_of(lowering, kept, keeps_y ? x : y, orders ? na_real() : 0);
  return lowering.map({keeps_y ? other : own, keeps_y ? own : other}, Kind::logical,
                      [=](const Terms& codes) { return compare(codes[0], codes[1]); });
}

Builtins label_builtins() {
  return {
      {"%in%", "x, table", is_among},
      {"first_match", "x, table", first_match},
      {"as.character", "x", as_character},
      {"levels", "x", levels},
      {"named_matrix", "x, rows, columns", set_matrix_names},
      {"names_of_rows", "x", [](const Call& call) { return as_names(call, call[0]->row_names); }},
      {"names_of_columns", "x",
       [](const Call& call) { return as_names(call, call[0]->column_names); }},
      {"names<-", "x, value", set_names},
  };
}

}  // namespace rcudaenv::compiler
