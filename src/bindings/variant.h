// A variant is a user's kernel, compiled for one set of argument types. Its arguments are packed in
// C++ because R code would take longer than a GPU takes over a small kernel.
#pragma once

#include <rcudaenv/cuda_c/types.h>

#include "bindings/array_object.h"
#include "compiler/analysis/overlaps.h"
#include "compiler/frontend/lower.h"
#include "kernels/user_kernel.h"

namespace rcudaenv::bindings {

using Passing = compiler::KernelArgument::Passing;

// What an R kernel is specialised on, of one argument.
struct ArgumentType {
  explicit ArgumentType(SEXP x);

  bool operator==(const ArgumentType& other) const {
    return passing == other.passing && type == other.type && rank == other.rank;
  }

  Passing passing = Passing::constant;
  ElementType type = ElementType::float64;
  int rank = 0;
};

struct Parameter {
  std::string name;
  R_xlen_t given;  // its position in the call
  bool is_written;
  Passing passing;  // in R
  CType c_type;     // in CUDA C
};

// Its pointer keeps an unsaved list from R, of the call's `tags` and `constants`, and of `reads`.
struct Variant {
  static constexpr const char* r_class = "cuda_kernel";

  UserKernel kernel;
  std::vector<Parameter> parameters;
  std::vector<compiler::Hazard> hazards;

  // The rest is for R kernels.
  bool is_r = false;
  std::vector<ArgumentType> types{};
  int first_site = 0;
};

// A kernel's arguments as the bytes that it takes. R's vectors are copied to the device. So is an
// array that the kernel only reads, if it would otherwise see its own writes to another argument.
class PackedArguments {
 public:
  PackedArguments(const Variant& variant, SEXP arguments, const Grid& grid);

  KernelArguments get() const { return {addresses_.data(), sizes_.data(), sizes_.size()}; }

  // After the launch: a list of the copies that may have been written, or NULL.
  Rcpp::RObject results() const;

 private:
  struct alignas(16) Word {
    std::byte bytes[32];  // a double4
  };

  struct Copy {
    Array array;
    const Parameter* parameter;
    SEXP original;
  };

  // Where an array's elements are, and which word has their address.
  struct Span {
    const std::byte* start = nullptr;
    ElementType type{};
    i64 length = 0;
    std::size_t word = 0;

    const std::byte* end() const { return start + bytes_of(type, length); }
  };

  void keep_apart(const Variant& variant, const Grid& grid);
  std::byte* add_word(std::size_t size);
  template <class T>
  void add(const T& value);
  Array& copy_of(const Parameter& parameter, SEXP x, ElementType type);
  void add_address(const Parameter& parameter, Array& array);
  void add_r_argument(const Parameter& parameter, SEXP x);
  void add_c_pointer(const Parameter& parameter, SEXP x);
  void add_c_value(const Parameter& parameter, SEXP x);

  Device& device_;
  std::vector<Word> words_;
  std::vector<std::size_t> sizes_;
  std::vector<const void*> addresses_;
  std::vector<Copy> copies_;
  std::vector<Span> spans_;  // by position in the call
};

// Whether R's arithmetic takes x as the numbers that it stores.
bool is_numbers(SEXP x);

// Throws an error that names `what`, unless each element of `type` can hold its number.
void put_c_values(CType type, SEXP x, std::byte* to, const std::string& what);

// R's describe().
std::string describe(SEXP x);

}  // namespace rcudaenv::bindings
