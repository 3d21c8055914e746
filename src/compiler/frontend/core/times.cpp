#include "compiler/frontend/core/times.h"

#include <cmath>

namespace rcudaenv::compiler {
namespace {

using Form = Time::Form;

constexpr double seconds_a_day = 86400;

bool is_comparison(const std::string& name) {
  return is_one_of(name, {"==", "!=", "<", "<=", ">", ">="});
}

bool is_addition(const std::string& name) { return name == "+" || name == "-"; }

bool keeps_time(const std::string& name) {
  return is_one_of(name,
                   {"+",       "-",      "*",       "/",      "[",     "[[",    "[<-",  "[[<-",
                    "abs",     "c",      "drop",    "head",   "max",   "mean",  "min",  "pmax",
                    "pmin",    "rep",    "replace", "rev",    "sum",   "tail",  "diff", "identity",
                    "rep_len", "unname", "sort",    "median", "range", "unique"});
}

bool is_rounding(const std::string& name) {
  return is_one_of(name, {"ceiling", "floor", "round", "signif", "trunc"});
}

bool ignores_unit(const std::string& name) {
  return is_one_of(
      name, {"anyNA", "is.finite", "is.infinite", "is.na", "is.nan", "is.null", "length", "list",
             "seq_along", "sign", "NROW", "which.max", "which.min", "order", "rank", "is.numeric"});
}

std::vector<Value> times_among(const Arguments& arguments) {
  std::vector<Value> times;
  for (const Argument& x : arguments) {
    if (x.value && x.value->time.form != Form::none) times.push_back(x.value);
  }
  return times;
}

Value as_time(const Value& x, Time time) {
  if (x->time == time || !x->is_numeric()) return x;
  return with(x, [&](ValueData& y) { y.time = time; });
}

Value in_unit(Lowering& lowering, const Value& x, double seconds) {
  const double from = x->time.seconds;
  if (from == seconds) return x;
  const Value scaled = lowering.map(
      {x}, Kind::real, [=](const Terms& y) { return y[0] * from / number(y[0], seconds); });
  return with(scaled, [&](ValueData& y) {
    y.time = {Form::difference, seconds};
    y.sample_shape = x->sample_shape;
  });
}

// R gives the difference of two date-times in the largest unit that it reaches.
Value elapsed(Lowering& lowering, const Value& x) {
  if (!x->is_scalar() || !x->at(0).is_constant()) return as_time(x, {Form::difference, 1, true});
  double unit = 1;
  for (const double seconds : {60.0, 3600.0, seconds_a_day}) {
    if (std::abs(x->at(0)->number) >= seconds) unit = seconds;
  }
  return in_unit(lowering, as_time(x, {Form::difference, 1}), unit);
}

// `as.numeric(x, units = )`.
Value in_named_unit(Lowering& lowering, const Value& x, const Value& unit) {
  static const std::map<std::string, double> seconds = {{"secs", 1},
                                                        {"mins", 60},
                                                        {"hours", 3600},
                                                        {"days", seconds_a_day},
                                                        {"weeks", 7 * seconds_a_day}};
  const auto found = seconds.find(constant_text(unit).value_or(""));
  if (found == seconds.end())
    lowering.refuse(R"(`units` must be "secs", "mins", "hours", "days" or "weeks".)");
  return in_unit(lowering, x, found->second);
}

bool is_zero(const Argument& x) {
  return x.value && x.value->is_scalar() && x.value->at(0).equals(0);
}

// Whether the answer is the same time, or the same number, in whichever unit R works.
bool holds_in_any_unit(const std::string& name, const Arguments& arguments) {
  if (ignores_unit(name) || name == "*" || name == "/") return true;
  const bool combines = is_comparison(name) || is_addition(name) ||
                        is_one_of(name, {"c", "max", "min", "pmax", "pmin"});
  if (!combines) return keeps_time(name);
  return all_of(arguments, [](const Argument& x) {
    return x.name == "na.rm" || is_zero(x) || (x.value && x.value->time.form != Form::none);
  });
}

}  // namespace

void check_has_unit(const Lowering& lowering, const Value& x) {
  if (!x->time.is_unit_from_data) return;
  lowering.refuse(
      "It uses a difference of date-times as a number, and R picks that one's unit from its size: "
      "seconds, minutes, hours or days. Name one, as in `as.numeric(x, units = \"days\")`.");
}

Arguments in_common_units(Lowering& lowering, const std::string& name, Arguments arguments) {
  const std::vector<Value> times = times_among(arguments);
  if (times.empty() || ignores_unit(name)) return arguments;
  const bool has_unit = name == "as.numeric" && arguments.size() == 2 && arguments[1].value &&
                        arguments[0].value == times[0] && times[0]->time.form == Form::difference;
  if (has_unit) return {{"", in_named_unit(lowering, times[0], arguments[1].value)}};
  if (!holds_in_any_unit(name, arguments)) {
    for (const Value& x : times) check_has_unit(lowering, x);
  }
  const auto is_alike = [&](const Value& x) { return x->time.seconds == times[0]->time.seconds; };
  const bool is_operator = is_comparison(name) || is_addition(name) || name == "/";
  if (all_of(times, is_alike) || !(is_operator || keeps_time(name))) return arguments;

  const auto is_date = [](const Value& x) { return x->time.form == Form::date; };
  if (!is_operator || any_of(times, is_date)) {
    lowering.refuse(
        "It mixes times that are in different units. Give them one class and one unit beforehand, "
        "with `as.POSIXct()` or `units<-`.");
  }
  for (Argument& x : arguments) x.value = in_unit(lowering, x.value, 1);
  return arguments;
}

Value with_time(Lowering& lowering, const std::string& name, const Arguments& arguments,
                const Value& result) {
  const std::vector<Value> times = times_among(arguments);
  if (times.empty()) return result;
  const bool is_subscript = name[0] == '[' && !(arguments[0].value == times[0]);
  const bool is_ratio = name == "/" && times.size() == 2;
  if (!(keeps_time(name) || is_rounding(name)) || is_subscript || is_ratio)
    return as_time(result, {});

  Time time = times[0]->time;
  const bool subtracts_points =
      time.form != Form::difference &&
      (name == "diff" || (name == "-" && times.size() == 2 && times[1]->time.form == time.form));
  if (subtracts_points) {
    return time.form == Form::date ? as_time(result, {Form::difference, seconds_a_day})
                                   : elapsed(lowering, result);
  }
  for (const Value& x : times) {
    if (is_addition(name) && x->time.form != Form::difference) return as_time(result, x->time);
    time.is_unit_from_data |= x->time.is_unit_from_data;
  }
  return as_time(result, time);
}

}  // namespace rcudaenv::compiler
