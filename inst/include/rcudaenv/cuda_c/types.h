// The types of a CUDA C kernel's parameters, as numbers that the compiler itself works out.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

struct CType {
  enum Kind { other, any, boolean, integer, natural, real };  // `any` is void, `natural` unsigned

  Kind kind;  // of the innermost element
  int bytes;  // of one element
  i64 count;  // of elements, in an array or a vector such as float4
  bool is_pointer = false;
  bool is_const = false;

  constexpr u64 size() const { return is_pointer ? 8 : static_cast<u64>(bytes * count); }

  constexpr i64 code() const {
    return kind + (is_pointer ? 8 : 0) + (is_const ? 16 : 0) + 32 * (bytes + 32 * count);
  }

  static constexpr CType from_code(i64 code) {
    return {static_cast<Kind>(code % 8), static_cast<int>(code / 32 % 32), code / 1024,
            (code & 8) != 0, (code & 16) != 0};
  }
};

// A kernel, with a code for each parameter, or a variable with one.
struct CSymbol {
  const void* address;
  bool is_kernel;
  int count;
  const i64* codes;
};

// A function or an incomplete type has no size.
template <class T, bool IsEnum = __is_enum(T)>
struct OwnType {
  static constexpr CType value{CType::other, 1, 1};
};

template <class T>
struct OwnType<T, true> {
  static constexpr CType value{CType::integer, sizeof(T), 1};
};

template <class T>
struct TypeOf : OwnType<T> {};

template <class T>
struct TypeOf<const T> {
  static constexpr CType plain = TypeOf<T>::value;
  static constexpr CType value{plain.kind, plain.bytes, plain.count, plain.is_pointer, true};
};

template <class T>
struct TypeOf<volatile T> : TypeOf<T> {};

template <class T>
struct TypeOf<const volatile T> : TypeOf<const T> {};

template <class T>
struct TypeOf<T*> {
  static constexpr CType to = TypeOf<T>::value;
  static constexpr CType value{to.is_pointer ? CType::other : to.kind, to.bytes, to.count, true,
                               to.is_const};
};

template <class T, u64 Count>
struct Repeated {
  static constexpr CType one = TypeOf<T>::value;
  static constexpr CType value{one.is_pointer ? CType::other : one.kind, one.bytes,
                               one.count* i64{Count}, false, one.is_const};
};

template <class T, decltype(sizeof 0) Count>
struct TypeOf<T[Count]> : Repeated<T, Count> {};

template <class T, decltype(sizeof 0) Count>
struct TypeOf<const T[Count]> : Repeated<const T, Count> {};

template <class T, decltype(sizeof 0) Count>
struct TypeOf<volatile T[Count]> : Repeated<T, Count> {};

#define RCUDAENV_C_TYPE(T, kind, bytes)                  \
  template <>                                            \
  struct TypeOf<T> {                                     \
    static constexpr CType value{CType::kind, bytes, 1}; \
  }

RCUDAENV_C_TYPE(void, any, 1);
RCUDAENV_C_TYPE(bool, boolean, 1);
RCUDAENV_C_TYPE(char, integer, 1);
RCUDAENV_C_TYPE(signed char, integer, 1);
RCUDAENV_C_TYPE(short, integer, 2);
RCUDAENV_C_TYPE(int, integer, 4);
RCUDAENV_C_TYPE(long, integer, sizeof(long));
RCUDAENV_C_TYPE(long long, integer, 8);
RCUDAENV_C_TYPE(unsigned char, natural, 1);
RCUDAENV_C_TYPE(unsigned short, natural, 2);
RCUDAENV_C_TYPE(unsigned, natural, 4);
RCUDAENV_C_TYPE(unsigned long, natural, sizeof(long));
RCUDAENV_C_TYPE(unsigned long long, natural, 8);
RCUDAENV_C_TYPE(float, real, 4);
RCUDAENV_C_TYPE(double, real, 8);

#undef RCUDAENV_C_TYPE

// On a GPU, the host reads these in the mangled name.
template <i64 IsKernel, i64... Values>
struct Codes {
  static constexpr CSymbol symbol(const void* address) {
    return {address, IsKernel != 0, sizeof...(Values), values};
  }

  static constexpr i64 values[] = {Values..., 0};
};

template <class Pointer>
struct CodesOf;

template <class T>
struct CodesOf<T*> {
  using Type = Codes<0, TypeOf<T>::value.code()>;
};

template <class... Parameters>
struct CodesOf<void (*)(Parameters...)> {
  using Type = Codes<1, TypeOf<Parameters>::value.code()...>;
};

}  // namespace rcudaenv
