#include "kernels/c_values.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace rcudaenv {
namespace {

// Calls f with a zero of the type.
template <class F>
auto with_c_type(CType type, const F& f) {
  const bool is_signed = type.kind == CType::integer;
  if (type.kind == CType::boolean) return f(bool{});
  if (type.kind == CType::real) return type.bytes == 4 ? f(float{}) : f(double{});
  if (type.bytes == 1) return is_signed ? f(std::int8_t{}) : f(std::uint8_t{});
  if (type.bytes == 2) return is_signed ? f(std::int16_t{}) : f(std::uint16_t{});
  if (type.bytes == 4) return is_signed ? f(std::int32_t{}) : f(std::uint32_t{});
  return is_signed ? f(std::int64_t{}) : f(std::uint64_t{});
}

std::string element_name(CType type) {
  if (type.kind == CType::other) return "struct";
  if (type.kind == CType::any) return "void";
  if (type.kind == CType::boolean) return "bool";
  if (type.kind == CType::real) return type.bytes == 4 ? "float" : "double";
  const char* size = type.bytes == 1
                         ? "char"
                         : (type.bytes == 2 ? "short" : (type.bytes == 4 ? "int" : "long long"));
  return (type.kind == CType::natural ? "unsigned " : "") + std::string(size);
}

}  // namespace

std::string name_of(CType type) {
  return (type.is_const ? "const " : "") + element_name(type) +
         (type.count > 1 ? "[" + std::to_string(type.count) + "]" : "") +
         (type.is_pointer ? "*" : "");
}

std::optional<ElementType> element_type_of(CType type) {
  if (type.kind == CType::real)
    return type.bytes == 4 ? ElementType::float32 : ElementType::float64;
  const bool is_whole = type.kind == CType::integer || type.kind == CType::natural;
  return is_whole && type.bytes == 4 ? std::optional(ElementType::int32) : std::nullopt;
}

bool put_c_value(CType type, double x, std::byte* to) {
  return with_c_type(type, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    if constexpr (Limits::is_integer) {
      const double end = std::ldexp(1.0, Limits::digits);
      if (!(x == std::trunc(x) && x < end && x >= (Limits::is_signed ? -end : 0))) return false;
    } else if (std::isfinite(x) && std::abs(x) > Limits::max()) {
      return false;
    }
    const auto value = static_cast<decltype(zero)>(x);
    std::memcpy(to, &value, sizeof value);
    return true;
  });
}

double get_c_value(CType type, const std::byte* from) {
  return with_c_type(type, [&](auto value) {
    std::memcpy(&value, from, sizeof value);
    return static_cast<double>(value);
  });
}

}  // namespace rcudaenv
