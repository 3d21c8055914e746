// One entry for each operation: its name, types, code, cost, value and partial derivatives.
#include "compiler/ir/operations.h"

#include <rcudaenv/math/polygamma.h>

#include <cmath>

#include "compiler/ir/terms.h"

namespace rcudaenv::compiler {
namespace {

using Args = const double*;
using Which = std::size_t;

double flag(bool x) { return x ? 1 : 0; }
double identity(Args a) { return a[0]; }

// In the partial derivatives, y = f(x, ...).
Term x_of(Term y) { return y.arg(0); }
Term one(Term y, Which /*i*/) { return number(y, 1); }
Term other_factor(Term y, Which i) { return i == 2 ? number(y, 1) : y.arg(1 - i); }
Term itself(Term y, Which /*i*/) { return y; }
Term inverse_root(Term x) { return 1 / apply(Op::sqrt, x); }
Term one_minus_square(Term x) { return (1 - x) * (x + 1); }
Term digamma(Term x) { return apply(Op::psigamma, x, number(x, 0)); }

Term partial_of_quotient(Term y, Which i) { return i == 0 ? number(y, 1) : -y; }

Term partial_of_magnitude(Term y, Which /*i*/) {
  return select(less(x_of(y), 0), number(y, -1), logical(less(number(y, 0), x_of(y))));
}

// At x = 0 a factor is infinite, and `chain` then gives the limit of the product.
Term partial_of_power(Term y, Which i) {
  if (i == 1) return apply(Op::chain, y, apply(Op::log, x_of(y)));
  return apply(Op::chain, y.arg(1), apply(Op::pow, x_of(y), y.arg(1) - 1));
}

Term partial_of_fmod(Term y, Which i) {
  return i == 0 ? number(y, 1) : apply(Op::rint, (y - x_of(y)) / y.arg(1));
}

Term partial_of_atan2(Term y, Which i) {
  return (i == 0 ? y.arg(1) : -y.arg(0)) / (y.arg(0) * y.arg(0) + y.arg(1) * y.arg(1));
}

Term partial_of_tanh(Term y, Which /*i*/) {
  const Term secant = 1 / apply(Op::cosh, x_of(y));
  return secant * secant;
}

Term partial_of_erfc(Term y, Which /*i*/) {
  constexpr double two_over_root_pi = 1.1283791670955126;
  return apply(Op::exp, -(x_of(y) * x_of(y))) * -two_over_root_pi;
}

template <double (*F)(double)>
double keeping_nan(Args a) {
  return is_nan(a[0]) ? a[0] : F(a[0]);
}

template <double (*F)(double)>
Operation libm(Op op, const char* name, int cost, Term (*partial)(Term, Which)) {
  const char* signature = works_on_singles(op) ? "n>f" : "r>r";
  return {op, name, signature, std::string("libm_") + name, cost, keeping_nan<F>, partial};
}

constexpr bool commutes = true;

// In the order of `Op`.
// clang-format off
const std::vector<Operation> operations = {
  {Op::constant, "constant", ">a", "", 0},
  {Op::input, "input", ">r", "", 0},
  {Op::seed, "seed", ">r", "", 0},
  {Op::column, "column", "ww*>w", "", 8},
  {Op::size, "size", ">r", "", 0},
  {Op::lookup, "lookup", "w>r", "", 4},
  {Op::pick, "pick", "wrr*>r", "", 8},
  {Op::counter, "counter", ">i", "", 0},
  {Op::variable, "variable", ">a", "", 0},
  {Op::last, "last", "a*>a", "", 0},
  {Op::total, "total", "a*>a", "", 0},
  {Op::call, "call", "a*>a", "", 0},
  {Op::routine, "routine", "a*>a", "", 1000},
  {Op::pair_weight, "pair_weight", "ww>r", "pair_weight", 40, nullptr, nullptr, commutes},

  {Op::element, "element", "vw>r", "", 2},
  {Op::replace, "replace", "vwr>v", "", 2},
  {Op::one_hot, "one_hot", "wr>v", "", 3},
  {Op::entry, "entry", "ir>v", "", 2},

  {Op::argument, "argument", ">w", "", 0},
  {Op::place, "place", ">i", "", 0},
  {Op::shared_bytes, "shared_bytes", ">i", "", 0},
  {Op::uniform, "uniform", "rr>r", "draws.uniform", 80},
  {Op::load, "load", "mi>f", "", 8},
  {Op::store, "store", "min>f", "", 8},
  {Op::atomic_add, "atomic_add", "min>f", "atomic_add", 50},
  {Op::atomic_min, "atomic_min", "min>f", "atomic_extreme<false>", 50},
  {Op::atomic_max, "atomic_max", "min>f", "atomic_extreme<true>", 50},
  {Op::barrier, "barrier", "m>m", "", 20},
  {Op::check, "check", "mww>m", "", 1},
  {Op::reserve, "reserve", "mr>r", "", 1},
  {Op::print, "print", "mr*>m", "", 1000},

  {Op::less, "less", "ww>m", " < ", 1, [](Args a) { return flag(a[0] < a[1]); }},
  {Op::at_most, "at_most", "ww>m", " <= ", 1, [](Args a) { return flag(a[0] <= a[1]); }},
  {Op::equal, "equal", "ww>m", " == ", 1, [](Args a) { return flag(a[0] == a[1]); }, nullptr,
   commutes},
  {Op::is_nan, "is_nan", "r>m", "is_nan", 1, [](Args a) { return flag(is_nan(a[0])); }},
  {Op::is_na, "is_na", "r>m", "is_na_real", 1, [](Args a) { return flag(is_na(a[0])); }},
  {Op::both, "both", "mm>m", " & ", 1, [](Args a) { return a[0] * a[1]; }, nullptr, commutes},
  {Op::either, "either", "mm>m", " | ", 1, [](Args a) { return flag(a[0] + a[1] > 0); }, nullptr,
   commutes},
  {Op::negation, "negation", "m>m", "negation", 1, [](Args a) { return 1 - a[0]; }},
  {Op::select, "select", "mnn>n", "select", 2, [](Args a) { return a[0] != 0 ? a[1] : a[2]; }},
  {Op::logical, "logical", "mm>r", "logical", 2,
   [](Args a) { return a[1] != 0 ? na_real() : a[0]; }},

  {Op::to_index, "to_index", "r>i", "", 1, [](Args a) { return std::trunc(a[0]); }},
  {Op::to_real, "to_real", "i>r", "real", 1, identity},
  {Op::quotient, "quotient", "ii>n", " / ", 2, [](Args a) { return std::floor(a[0] / a[1]); }},
  {Op::remainder, "remainder", "ii>n", " % ", 2, [](Args a) { return std::fmod(a[0], a[1]); }},
  {Op::clamp, "clamp", "nn>n", "clamp", 2,
   [](Args a) { return a[0] > 0 ? std::fmin(a[0], a[1]) : 0; }},
  {Op::cell, "cell", "rrr>r", "cell", 1, [](Args a) { return a[0] + a[1] * a[2]; }},

  {Op::narrow, "narrow", "r>s", "narrow", 1,
   [](Args a) -> double { return static_cast<float>(a[0]); }},
  {Op::widen, "widen", "s>r", "widen", 1, identity},
  {Op::to_double, "to_double", "r>r", "", 0},

  {Op::add, "add", "nn>n", " + ", 1, [](Args a) { return a[0] + a[1]; }, one, commutes},
  {Op::subtract, "subtract", "nn>n", " - ", 1, [](Args a) { return a[0] - a[1]; },
   [](Term y, Which i) { return number(y, i == 0 ? 1 : -1); }},
  {Op::multiply, "multiply", "nn>n", " * ", 1, [](Args a) { return a[0] * a[1]; }, other_factor,
   commutes},
  {Op::divide, "divide", "nn>f", " / ", 10, [](Args a) { return a[0] / a[1]; },
   partial_of_quotient, !commutes, [](Term y) { return 1 / y.arg(1); }},
  {Op::negate, "negate", "n>f", "-", 1, [](Args a) { return -a[0]; },
   [](Term y, Which) { return number(y, -1); }},
  {Op::multiply_add, "multiply_add", "rrr>r", "multiply_add", 1,
   [](Args a) { return std::fma(a[0], a[1], a[2]); }, other_factor, commutes},
  {Op::magnitude, "magnitude", "n>f", "magnitude", 1, [](Args a) { return std::abs(a[0]); },
   partial_of_magnitude},
  {Op::chain, "chain", "rr>r", "chain", 4,
   [](Args a) { return a[0] == 0 || a[1] == 0 ? 0 : a[0] * a[1]; }, other_factor, commutes},
  {Op::bit_and, "bit_and", "rr>r", "bit_and", 6, [](Args a) { return integer_and(a[0], a[1]); }},
  {Op::bit_shift, "bit_shift", "rr>r", "bit_shift", 6,
   [](Args a) { return integer_shift(a[0], a[1]); }},
  {Op::stop_gradient, "stop_gradient", "r>r", "", 0, identity},
  {Op::quick, "quick", "r>r", "", 0, identity, one},
  {Op::quick_exp, "quick_exp", "r>r", "quick_exp", 16, keeping_nan<std::exp>, itself},
  {Op::quick_log, "quick_log", "r>r", "quick_log", 28, keeping_nan<std::log>,
   [](Term y, Which) { return apply(Op::quick_reciprocal, x_of(y)); }},
  {Op::quick_reciprocal, "quick_reciprocal", "r>r", "reciprocal_in_range", 5,
   [](Args a) { return 1 / a[0]; }, [](Term y, Which) { return -y; }, !commutes,
   [](Term y) { return y; }},

  libm<std::floor>(Op::floor, "floor", 4, nullptr),
  libm<std::ceil>(Op::ceil, "ceil", 4, nullptr),
  libm<std::trunc>(Op::trunc, "trunc", 4, nullptr),
  libm<std::rint>(Op::rint, "rint", 4, nullptr),
  libm<std::sqrt>(Op::sqrt, "sqrt", 12, [](Term y, Which) { return 0.5 / y; }),
  libm<std::exp>(Op::exp, "exp", 100, itself),
  libm<std::expm1>(Op::expm1, "expm1", 100,
                   [](Term y, Which) { return apply(Op::exp, x_of(y)); }),
  libm<std::log>(Op::log, "log", 100, [](Term y, Which) { return 1 / x_of(y); }),
  libm<std::log1p>(Op::log1p, "log1p", 100, [](Term y, Which) { return 1 / (x_of(y) + 1); }),
  libm<std::log2>(Op::log2, "log2", 100,
                  [](Term y, Which) { return (1 / std::log(2.0)) / x_of(y); }),
  libm<std::log10>(Op::log10, "log10", 100,
                   [](Term y, Which) { return (1 / std::log(10.0)) / x_of(y); }),
  {Op::pow, "pow", "rr>r", "libm_pow", 300, [](Args a) { return std::pow(a[0], a[1]); },
   partial_of_power},
  {Op::fmod, "fmod", "rr>r", "libm_fmod", 200, [](Args a) { return std::fmod(a[0], a[1]); },
   partial_of_fmod},
  libm<std::sin>(Op::sin, "sin", 150, [](Term y, Which) { return apply(Op::cos, x_of(y)); }),
  libm<std::cos>(Op::cos, "cos", 150, [](Term y, Which) { return -apply(Op::sin, x_of(y)); }),
  libm<std::tan>(Op::tan, "tan", 200, [](Term y, Which) { return y * y + 1; }),
  libm<std::asin>(Op::asin, "asin", 150,
                  [](Term y, Which) { return inverse_root(one_minus_square(x_of(y))); }),
  libm<std::acos>(Op::acos, "acos", 150,
                  [](Term y, Which) { return -inverse_root(one_minus_square(x_of(y))); }),
  libm<std::atan>(Op::atan, "atan", 150,
                  [](Term y, Which) { return 1 / (x_of(y) * x_of(y) + 1); }),
  {Op::atan2, "atan2", "rr>r", "libm_atan2", 200, [](Args a) { return std::atan2(a[0], a[1]); },
   partial_of_atan2},
  libm<std::sinh>(Op::sinh, "sinh", 200,
                  [](Term y, Which) { return apply(Op::cosh, x_of(y)); }),
  libm<std::cosh>(Op::cosh, "cosh", 200,
                  [](Term y, Which) { return apply(Op::sinh, x_of(y)); }),
  libm<std::tanh>(Op::tanh, "tanh", 200, partial_of_tanh),
  libm<std::asinh>(Op::asinh, "asinh", 200,
                   [](Term y, Which) { return inverse_root(x_of(y) * x_of(y) + 1); }),
  libm<std::acosh>(Op::acosh, "acosh", 200,
                   [](Term y, Which) { return inverse_root(-one_minus_square(x_of(y))); }),
  libm<std::atanh>(Op::atanh, "atanh", 200,
                   [](Term y, Which) { return 1 / one_minus_square(x_of(y)); }),
  libm<std::erfc>(Op::erfc, "erfc", 200, partial_of_erfc),
  libm<std::lgamma>(Op::lgamma, "lgamma", 400, [](Term y, Which) { return digamma(x_of(y)); }),
  libm<std::tgamma>(Op::tgamma, "tgamma", 400,
                    [](Term y, Which) { return y * digamma(x_of(y)); }),
  {Op::psigamma, "psigamma", "rr>r", "psigamma", 800,
   [](Args a) { return polygamma(static_cast<int>(a[1]), a[0]); },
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

bool is_differentiable_in(const Node& node, std::size_t i) {
  if (node.type != Type::real && node.type != Type::array) return false;
  if (node.op == Op::element || node.op == Op::replace) return i != 1;
  if (is_on_arrays(node.op)) return i == 1;
  if (node.op == Op::select || node.op == Op::pick) return i > 0;
  return node.op == Op::call || operation_of(node.op).partial != nullptr;
}

}  // namespace rcudaenv::compiler
