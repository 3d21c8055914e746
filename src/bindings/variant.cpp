#include "bindings/variant.h"

#include <algorithm>
#include <cstring>

#include "kernels/c_values.h"

namespace rcudaenv::bindings {
namespace {

bool is_array(SEXP x) {
  return TYPEOF(x) == S4SXP && (address_in(x) != nullptr || is_array_object(x));
}

SEXP dim_of(SEXP x) {
  static SEXP shape = Rf_install("shape");
  return TYPEOF(x) == S4SXP ? field(Rf_getAttrib(x, shape), "dim") : Rf_getAttrib(x, R_DimSymbol);
}

double number_at(SEXP x, R_xlen_t i) {
  if (TYPEOF(x) == REALSXP) return REAL_ELT(x, i);
  return to_double(TYPEOF(x) == INTSXP ? INTEGER_ELT(x, i) : LOGICAL_ELT(x, i));
}

std::string declared(const Parameter& parameter) {
  return "`" + parameter.name + "` is declared `" + name_of(parameter.c_type) + "`";
}

[[noreturn]] void refuse_value(const std::string& what, double x) {
  throw Error(ErrorKind::argument,
              what + ", which can't hold " + (is_nan(x) ? "NA" : format_number(x)) + ".");
}

}  // namespace

bool is_numbers(SEXP x) {
  if (TYPEOF(x) != REALSXP && TYPEOF(x) != INTSXP && TYPEOF(x) != LGLSXP) return false;
  return Rf_isObject(x) == FALSE || Rcpp::as<bool>(call_package("is_numbers", x));
}

std::string describe(SEXP x) {
  return Rcpp::as<std::string>(call_package("describe_boxed", Rcpp::List::create(x)));
}

ArgumentType::ArgumentType(SEXP x) {
  if (!is_array(x) && !is_numbers(x)) return;
  type = TYPEOF(x) == S4SXP ? array_at(x).type() : element_type(x);
  rank = Rf_length(dim_of(x));
  if (rank == 1) rank = 0;
  passing = Passing::array;
  if (TYPEOF(x) == S4SXP || rank > 0 || Rf_xlength(x) != 1) return;
  passing =
      type == ElementType::float64 || is_nan(number_at(x, 0)) ? Passing::real : Passing::integer;
}

void put_c_values(CType type, SEXP x, std::byte* to, const std::string& what) {
  for (R_xlen_t i = 0; i < Rf_xlength(x); ++i) {
    if (!put_c_value(type, number_at(x, i), to + i * type.bytes))
      refuse_value(what, number_at(x, i));
  }
}

PackedArguments::PackedArguments(const Variant& variant, SEXP arguments, const Grid& grid)
    : device_(variant.kernel.device()), spans_(variant.parameters.size()) {
  const std::size_t likely = 2 + 4 * variant.parameters.size();
  words_.reserve(likely);
  sizes_.reserve(likely);
  if (variant.is_r) {
    add(device_.mailbox());
    add(variant.first_site);
  }
  for (const Parameter& parameter : variant.parameters) {
    SEXP x = VECTOR_ELT(arguments, parameter.given);
    if (variant.is_r) {
      add_r_argument(parameter, x);
    } else {
      parameter.c_type.is_pointer ? add_c_pointer(parameter, x) : add_c_value(parameter, x);
    }
  }
  keep_apart(variant, grid);
  addresses_.reserve(words_.size());
  for (const Word& word : words_) addresses_.push_back(&word);
}

void PackedArguments::keep_apart(const Variant& variant, const Grid& grid) {
  const bool is_flat =
      volume(grid.blocks) == grid.blocks.x && volume(grid.threads) == grid.threads.x;
  for (const compiler::Hazard& hazard : variant.hazards) {
    const Parameter& reader = item(variant.parameters, hazard.read);
    const Parameter& writer = item(variant.parameters, hazard.written);
    Span& read = item(spans_, reader.given);
    const Span& written = item(spans_, writer.given);
    if (std::max(read.start, written.start) >= std::min(read.end(), written.end())) continue;
    if (hazard.is_elementwise && is_flat && read.start == written.start) continue;
    if (reader.is_written) {
      throw Error(ErrorKind::argument,
                  "`" + reader.name + "` and `" + writer.name +
                      "` are the same memory, and the kernel may write to both.",
                  variant.is_r ? "Pass a `cuda_clone()` for one, or use one argument for both."
                               : "Declare what is only read `const`, or leave out `__restrict__`.");
    }
    Array& copy =
        copies_.emplace_back(Copy{{device_, read.type, read.length}, &reader, R_NilValue}).array;
    void* address = copy.write();
    device_.copy(address, read.start, bytes_of(read.type, read.length));
    std::memcpy(words_[read.word].bytes, &address, sizeof address);
    read.start = static_cast<const std::byte*>(address);
  }
}

std::byte* PackedArguments::add_word(std::size_t size) {
  sizes_.push_back(size);
  return words_.emplace_back().bytes;
}

template <class T>
void PackedArguments::add(const T& value) {
  static_assert(sizeof value <= sizeof(Word));
  std::memcpy(add_word(sizeof value), &value, sizeof value);
}

Array& PackedArguments::copy_of(const Parameter& parameter, SEXP x, ElementType type) {
  if (parameter.is_written && device_.capture() != nullptr) {
    throw Error(ErrorKind::capture,
                "The kernel may write to `" + parameter.name +
                    "`, which is an R vector, and a graph can't return its new values.",
                "Pass a `cuda_array()`. In CUDA C, declare what is only read `const`.");
  }
  Array& copy = copies_.emplace_back(Copy{{device_, type, Rf_xlength(x)}, &parameter, x}).array;
  if (copy.upload(host_vector(x)) == 0) return copy;
  throw Error(ErrorKind::argument,
              declared(parameter) + ", and some values are too large for that.");
}

void PackedArguments::add_address(const Parameter& parameter, Array& array) {
  const void* address = parameter.is_written ? array.write() : array.read();
  item(spans_, parameter.given) = {static_cast<const std::byte*>(address), array.type(),
                                   array.length(), words_.size()};
  add(address);
}

void PackedArguments::add_r_argument(const Parameter& parameter, SEXP x) {
  if (parameter.passing == Passing::constant) return;
  if (parameter.passing == Passing::real) return add(number_at(x, 0));
  if (parameter.passing == Passing::integer) return add(static_cast<int>(number_at(x, 0)));
  Array& array = TYPEOF(x) == S4SXP ? array_at(x) : copy_of(parameter, x, element_type(x));
  add_address(parameter, array);
  add(array.length());
  SEXP dim = dim_of(x);
  for (int axis = 0; axis < Rf_length(dim) && Rf_length(dim) > 1; ++axis)
    add(static_cast<int>(number_at(dim, axis)));
}

void PackedArguments::add_c_pointer(const Parameter& parameter, SEXP x) {
  const CType type = parameter.c_type;
  const std::optional<ElementType> wanted = element_type_of(type);
  if (!wanted && type.kind != CType::any) {
    throw Error(ErrorKind::argument, declared(parameter) + ", and no array has such elements.",
                "Declare it a `double*`, `float*`, `int*` or `void*`, and cast it in the kernel.");
  }
  if (is_array(x)) {
    Array& array = array_at(x);
    const bool is_logical = array.type() == ElementType::logical;
    if (!wanted || wanted == (is_logical ? ElementType::int32 : array.type()))
      return add_address(parameter, array);
    throw Error(
        ErrorKind::argument,
        declared(parameter) + ", but its array is \"" + name_of(array.type()) + "\".",
        std::string("Convert it with `cuda_array(x, type = \"") + name_of(*wanted) + "\")`.");
  }
  if (!is_numbers(x)) {
    throw Error(
        ErrorKind::argument,
        declared(parameter) + ", so it needs a <cuda_array> or numbers, not " + describe(x) + ".");
  }
  // An int* takes NA as R stores it.
  const bool may_not_fit =
      type.kind == CType::natural || (type.kind == CType::integer && TYPEOF(x) == REALSXP);
  for (R_xlen_t i = 0; may_not_fit && i < Rf_xlength(x); ++i) {
    Word unused{};
    const double value = number_at(x, i);
    if (!put_c_value(type, value, unused.bytes) && !(is_nan(value) && type.kind == CType::integer))
      refuse_value(declared(parameter), value);
  }
  add_address(parameter, copy_of(parameter, x, wanted.value_or(element_type(x))));
}

void PackedArguments::add_c_value(const Parameter& parameter, SEXP x) {
  const CType type = parameter.c_type;
  if (!is_numeric(type)) {
    throw Error(ErrorKind::argument, declared(parameter) + ", which R can't pass.",
                "Give the kernel a parameter for each of its members.");
  }
  if (!is_numbers(x) || Rf_xlength(x) != type.count) {
    throw Error(ErrorKind::argument,
                declared(parameter) + ", so it needs " +
                    (type.count == 1 ? "one number" : std::to_string(type.count) + " numbers") +
                    ", not " + describe(x) + ".");
  }
  std::byte* to = add_word(type.size());
  if (type.count > 1 || !put_c_value(type, number_at(x, 0), to))
    put_c_values(type, x, to, declared(parameter));
}

Rcpp::RObject PackedArguments::results() const {
  Rcpp::RObject all;
  for (const Copy& copy : copies_) {
    if (!copy.parameter->is_written) continue;
    const Array& array = copy.array;
    const Rcpp::RObject values = allocate_vector(r_type(array.type()), array.length());
    array.download(numbers_of(values), array.length());
    all = call_package("with_result", all, Rcpp::String(copy.parameter->name, CE_UTF8), values,
                       copy.original);
  }
  return all;
}

}  // namespace rcudaenv::bindings
