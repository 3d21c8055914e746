// One entry for each operation: its code, cost, value and slope.
#include "compiler/ir/operations.h"

#include <rcudaenv/math/polygamma.h>

#include <cmath>
#include <vector>

#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using Args = const double*;
using Which = std::size_t;

double flag(bool x) { return x ? 1 : 0; }

// In the slopes, y = f(x, ...).
Term x_of(Term y) { return y.arg(0); }
Term one(Term y, Which /*i*/) { return number(y, 1); }
Term other_factor(Term y, Which i) { return i == 2 ? number(y, 1) : y.arg(1 - i); }
Term itself(Term y, Which /*i*/) { return y; }
Term inverse_root(Term x) { return 1 / apply(Op::sqrt, x); }
Term one_minus_square(Term x) { return (1 - x) * (x + 1); }
Term digamma(Term x) { return apply(Op::psigamma, x, number(x, 0)); }

Term slope_of_quotient(Term y, Which i) { return i == 0 ? number(y, 1) : -y; }

Term slope_of_magnitude(Term y, Which /*i*/) {
  return select(less(x_of(y), 0), number(y, -1), logical(less(number(y, 0), x_of(y))));
}

// `chain` gives the limits at x = 0.
Term slope_of_power(Term y, Which i) {
  if (i == 1) return apply(Op::chain, y, apply(Op::log, x_of(y)));
  return apply(Op::chain, y.arg(1), apply(Op::pow, x_of(y), y.arg(1) - 1));
}

Term slope_of_fmod(Term y, Which i) {
  return i == 0 ? number(y, 1) : apply(Op::rint, (y - x_of(y)) / y.arg(1));
}

Term slope_of_atan2(Term y, Which i) {
  return (i == 0 ? y.arg(1) : -y.arg(0)) / (y.arg(0) * y.arg(0) + y.arg(1) * y.arg(1));
}

Term slope_of_tanh(Term y, Which /*i*/) {
  const Term secant = 1 / apply(Op::cosh, x_of(y));
  return secant * secant;
}

Term slope_of_erfc(Term y, Which /*i*/) {
  constexpr double two_over_root_pi = 1.1283791670955126;
  return apply(Op::exp, -(x_of(y) * x_of(y))) * -two_over_root_pi;
}

Operation structure(Op op, int cost = 0, const char* code = "") {
  return {op, code, cost, nullptr, nullptr};
}

Operation test(Op op, const char* code, double (*evaluate)(Args), bool commutes = false) {
  return {op, code, 1, evaluate, nullptr, Gives::mask, commutes};
}

template <double (*F)(double)>
Operation libm(Op op, const char* code, int cost, Term (*slope)(Term, Which)) {
  return {op, code, cost, [](Args a) { return is_nan(a[0]) ? a[0] : F(a[0]); }, slope};
}

// clang-format off
const std::vector<Operation> operations = {
  structure(Op::constant), structure(Op::input), structure(Op::seed), structure(Op::column, 8),
  structure(Op::size), structure(Op::lookup, 4), structure(Op::pick, 8), structure(Op::counter),
  structure(Op::variable), structure(Op::last), structure(Op::total), structure(Op::call),

  structure(Op::argument), structure(Op::place), structure(Op::shared_bytes),
  structure(Op::uniform, 80, "draws.uniform"), structure(Op::load, 8),
  structure(Op::store, 8), structure(Op::atomic_add, 50, "atomic_add"),
  structure(Op::atomic_min, 50, "atomic_extreme<false>"),
  structure(Op::atomic_max, 50, "atomic_extreme<true>"), structure(Op::barrier, 20),
  structure(Op::check, 1), structure(Op::reserve, 1), structure(Op::print, 1000),

  test(Op::less, " < ", [](Args a) { return flag(a[0] < a[1]); }),
  test(Op::at_most, " <= ", [](Args a) { return flag(a[0] <= a[1]); }),
  test(Op::equal, " == ", [](Args a) { return flag(a[0] == a[1]); }, true),
  test(Op::is_nan, "is_nan", [](Args a) { return flag(is_nan(a[0])); }),
  test(Op::is_na, "is_na_real", [](Args a) { return flag(is_na(a[0])); }),
  test(Op::both, " & ", [](Args a) { return a[0] * a[1]; }, true),
  test(Op::either, " | ", [](Args a) { return flag(a[0] + a[1] > 0); }, true),
  test(Op::negation, "negation", [](Args a) { return 1 - a[0]; }),
  {Op::select, "select", 2, [](Args a) { return a[0] != 0 ? a[1] : a[2]; }, nullptr, Gives::same},
  {Op::logical, "logical", 2, [](Args a) { return a[1] != 0 ? na_real() : a[0]; }, nullptr},

  {Op::to_index, "", 1, [](Args a) { return std::trunc(a[0]); }, nullptr},
  {Op::to_real, "real", 1, [](Args a) { return a[0]; }, nullptr},
  {Op::quotient, " / ", 2, [](Args a) { return std::floor(a[0] / a[1]); }, nullptr, Gives::same},
  {Op::remainder, " % ", 2, [](Args a) { return std::fmod(a[0], a[1]); }, nullptr, Gives::same},
  {Op::clamp, "clamp", 2, [](Args a) { return a[0] > 0 ? std::fmin(a[0], a[1]) : 0; }, nullptr,
   Gives::same},
  {Op::cell, "cell", 1, [](Args a) { return a[0] + a[1] * a[2]; }, nullptr},

  {Op::narrow, "narrow", 1, [](Args a) -> double { return static_cast<float>(a[0]); }, nullptr,
   Gives::single},
  {Op::widen, "widen", 1, [](Args a) { return a[0]; }, nullptr},
  {Op::to_double, "", 0, nullptr, nullptr},

  {Op::add, " + ", 1, [](Args a) { return a[0] + a[1]; }, one, Gives::same, true},
  {Op::subtract, " - ", 1, [](Args a) { return a[0] - a[1]; },
   [](Term y, Which i) { return number(y, i == 0 ? 1 : -1); }, Gives::same},
  {Op::multiply, " * ", 1, [](Args a) { return a[0] * a[1]; }, other_factor, Gives::same, true},
  {Op::divide, " / ", 10, [](Args a) { return a[0] / a[1]; }, slope_of_quotient, Gives::real,
   false, [](Term y) { return 1 / y.arg(1); }},
  {Op::negate, "-", 1, [](Args a) { return -a[0]; }, [](Term y, Which) { return number(y, -1); }},
  {Op::multiply_add, "multiply_add", 1, [](Args a) { return std::fma(a[0], a[1], a[2]); },
   other_factor, Gives::real, true},
  {Op::magnitude, "magnitude", 1, [](Args a) { return std::abs(a[0]); }, slope_of_magnitude},
  {Op::chain, "chain", 4, [](Args a) { return a[0] == 0 || a[1] == 0 ? 0 : a[0] * a[1]; },
   other_factor, Gives::real, true},
  {Op::bit_and, "bit_and", 6, [](Args a) { return integer_and(a[0], a[1]); }, nullptr},
  {Op::bit_shift, "bit_shift", 6, [](Args a) { return integer_shift(a[0], a[1]); }, nullptr},
  {Op::stop_gradient, "", 0, [](Args a) { return a[0]; }, nullptr},
  {Op::quick, "", 0, [](Args a) { return a[0]; }, one},
  libm<std::exp>(Op::quick_exp, "quick_exp", 16, itself),
  libm<std::log>(Op::quick_log, "quick_log", 28,
                 [](Term y, Which) { return apply(Op::quick_reciprocal, x_of(y)); }),
  {Op::quick_reciprocal, "reciprocal_in_range", 5, [](Args a) { return 1 / a[0]; },
   [](Term y, Which) { return -y; }, Gives::real, false, [](Term y) { return y; }},

  libm<std::floor>(Op::floor, "libm_floor", 4, nullptr),
  libm<std::ceil>(Op::ceil, "libm_ceil", 4, nullptr),
  libm<std::trunc>(Op::trunc, "libm_trunc", 4, nullptr),
  libm<std::rint>(Op::rint, "libm_rint", 4, nullptr),
  libm<std::sqrt>(Op::sqrt, "libm_sqrt", 12, [](Term y, Which) { return 0.5 / y; }),
  libm<std::exp>(Op::exp, "libm_exp", 100, itself),
  libm<std::expm1>(Op::expm1, "libm_expm1", 100,
                   [](Term y, Which) { return apply(Op::exp, x_of(y)); }),
  libm<std::log>(Op::log, "libm_log", 100, [](Term y, Which) { return 1 / x_of(y); }),
  libm<std::log1p>(Op::log1p, "libm_log1p", 100, [](Term y, Which) { return 1 / (x_of(y) + 1); }),
  libm<std::log2>(Op::log2, "libm_log2", 100,
                  [](Term y, Which) { return (1 / std::log(2.0)) / x_of(y); }),
  libm<std::log10>(Op::log10, "libm_log10", 100,
                   [](Term y, Which) { return (1 / std::log(10.0)) / x_of(y); }),
  {Op::pow, "libm_pow", 300, [](Args a) { return std::pow(a[0], a[1]); }, slope_of_power},
  {Op::fmod, "libm_fmod", 200, [](Args a) { return std::fmod(a[0], a[1]); }, slope_of_fmod},
  libm<std::sin>(Op::sin, "libm_sin", 150, [](Term y, Which) { return apply(Op::cos, x_of(y)); }),
  libm<std::cos>(Op::cos, "libm_cos", 150, [](Term y, Which) { return -apply(Op::sin, x_of(y)); }),
  libm<std::tan>(Op::tan, "libm_tan", 200, [](Term y, Which) { return y * y + 1; }),
  libm<std::asin>(Op::asin, "libm_asin", 150,
                  [](Term y, Which) { return inverse_root(one_minus_square(x_of(y))); }),
  libm<std::acos>(Op::acos, "libm_acos", 150,
                  [](Term y, Which) { return -inverse_root(one_minus_square(x_of(y))); }),
  libm<std::atan>(Op::atan, "libm_atan", 150,
                  [](Term y, Which) { return 1 / (x_of(y) * x_of(y) + 1); }),
  {Op::atan2, "libm_atan2", 200, [](Args a) { return std::atan2(a[0], a[1]); }, slope_of_atan2},
  libm<std::sinh>(Op::sinh, "libm_sinh", 200,
                  [](Term y, Which) { return apply(Op::cosh, x_of(y)); }),
  libm<std::cosh>(Op::cosh, "libm_cosh", 200,
                  [](Term y, Which) { return apply(Op::sinh, x_of(y)); }),
  libm<std::tanh>(Op::tanh, "libm_tanh", 200, slope_of_tanh),
  libm<std::asinh>(Op::asinh, "libm_asinh", 200,
                   [](Term y, Which) { return inverse_root(x_of(y) * x_of(y) + 1); }),
  libm<std::acosh>(Op::acosh, "libm_acosh", 200,
                   [](Term y, Which) { return inverse_root(-one_minus_square(x_of(y))); }),
  libm<std::atanh>(Op::atanh, "libm_atanh", 200,
                   [](Term y, Which) { return 1 / one_minus_square(x_of(y)); }),
  libm<std::erfc>(Op::erfc, "libm_erfc", 200, slope_of_erfc),
  libm<std::lgamma>(Op::lgamma, "libm_lgamma", 400, [](Term y, Which) { return digamma(x_of(y)); }),
  libm<std::tgamma>(Op::tgamma, "libm_tgamma", 400,
                    [](Term y, Which) { return y * digamma(x_of(y)); }),
  {Op::psigamma, "psigamma", 800, [](Args a) { return polygamma(static_cast<int>(a[1]), a[0]); },
   [](Term y, Which) { return apply(Op::psigamma, x_of(y), y.arg(1) + 1); }},
};
// clang-format on

}  // namespace

const Operation& operation_of(Op op) { return operations[static_cast<std::size_t>(op)]; }

bool works_on_singles(Op op) {
  const bool is_libm = op >= Op::floor && op <= Op::atanh;
  return (op >= Op::add && op <= Op::negate) || op == Op::magnitude ||
         (is_libm && op != Op::pow && op != Op::fmod && op != Op::atan2);
}

bool passes_slope(const Node& node, std::size_t i) {
  if (node.type != Type::real) return false;
  if (node.op == Op::select || node.op == Op::pick) return i > 0;
  return node.op == Op::call || operation_of(node.op).slope != nullptr;
}

}  // namespace rcudaenv::compiler
