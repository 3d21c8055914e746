// The pointer inside a cuda_array, and the ways to fill one. R makes every array first, and has
// checked that lengths and devices agree.
#include <algorithm>
#include <memory>

#include "arrays/filling.h"
#include "bindings.h"
#include "runtime/platform.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

SEXP array_tag() { return Rf_install("rcudaenv_array"); }

ElementType type_named(const std::string& name) {
  if (name == "double") return ElementType::float64;
  if (name == "float") return ElementType::float32;
  return name == "integer" ? ElementType::int32 : ElementType::logical;
}

SEXPTYPE r_type(ElementType type) {
  if (type == ElementType::logical) return LGLSXP;
  return type == ElementType::int32 ? INTSXP : REALSXP;
}

Array* address_in(SEXP pointer) {
  const bool is_ours = TYPEOF(pointer) == EXTPTRSXP && R_ExternalPtrTag(pointer) == array_tag();
  return is_ours ? static_cast<Array*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

SEXP own(std::unique_ptr<Array> array, SEXP kept = R_NilValue) {
  return Rcpp::XPtr<Array>(array.release(), true, array_tag(), kept);
}

void* numbers_of(SEXP x) {
  return TYPEOF(x) == REALSXP ? static_cast<void*>(REAL(x)) : INTEGER(x);
}

// Each of `axes` has `count` and `extent`, and `pointer` or else `first` and `step`.
Selection selection_of(SEXP axes) {
  Selection selection{Rf_length(axes), {}};
  if (selection.rank > Selection::max_axes) {
    throw Error(ErrorKind::argument, "A <cuda_array> takes at most 16 subscripts.");
  }
  for (int k = 0; k < selection.rank; ++k) {
    SEXP axis = VECTOR_ELT(axes, k);
    const auto number = [&](const char* name) {
      return static_cast<i64>(Rf_asReal(field(axis, name)));
    };
    SEXP pointer = field(axis, "pointer");
    selection.axes[k] =
        pointer == R_NilValue
            ? Axis{{}, number("first"), number("step"), number("count"), number("extent")}
            : Axis{array_at(pointer).column(), 0, 0, number("count"), number("extent")};
  }
  return selection;
}

}  // namespace

Array& bindings::array_at(SEXP pointer) {
  Array* array = address_in(pointer);
  if (array == nullptr) {
    throw Error(ErrorKind::array,
                "This <cuda_array> has no data: device memory isn't saved to a file or sent to "
                "another process.",
                "Save or send `as.array(x)` instead, and call `cuda_array()` on that afterwards.");
  }
  array->check_alive();
  return *array;
}

Operand bindings::operand_at(SEXP x) {
  if (TYPEOF(x) == EXTPTRSXP) return array_at(x).operand();
  return {{nullptr, ElementType::float64}, 1, Rf_asReal(x)};
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_array_empty(const std::string& type, double length, const std::string& device) {
  return guarded([&] {
    return own(
        std::make_unique<Array>(device_named(device), type_named(type), static_cast<i64>(length)));
  });
}

// A CPU array over the memory of `x`. Only a vector from cpp_fresh_vector() may be written.
// [[Rcpp::export(rng = false)]]
SEXP cpp_array_borrow(SEXP x) {
  return guarded([&] {
    const void* data = nullptr;
    unwinding([&] { data = DATAPTR_RO(x); });
    const Destination memory{const_cast<void*>(data), element_type(x)};
    return own(std::make_unique<Array>(memory, Rf_xlength(x)), x);
  });
}

// An R vector that nothing has written yet.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_fresh_vector(const std::string& type, double length) {
  Rcpp::RObject out = allocate_vector(r_type(type_named(type)), static_cast<i64>(length));
  platform::advise_huge_pages(numbers_of(out), bytes_of(element_type(out), Rf_xlength(out)));
  return out;
}

// [[Rcpp::export(rng = false)]]
void cpp_array_free(SEXP pointer) {
  if (Array* array = address_in(pointer)) array->free();
}

// Returns how many values the array's type can't hold.
// [[Rcpp::export(rng = false)]]
double cpp_array_upload(SEXP x, SEXP to) {
  return guarded([&] { return static_cast<double>(array_at(to).upload(host_vector(x))); });
}

// The first `most` elements, or all if there are fewer.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_array_download(SEXP pointer, double most) {
  return guarded([&] {
    const Array& array = array_at(pointer);
    const auto count = static_cast<i64>(std::min(most, static_cast<double>(array.length())));
    Rcpp::RObject out = allocate_vector(r_type(array.type()), count);
    array.download(numbers_of(out), count);
    return out;
  });
}

// The elements at these positions from 1, which are within the array, as doubles.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_array_elements(SEXP pointer, std::vector<double> positions) {
  return guarded([&] {
    const Array& array = array_at(pointer);
    for (double& x : positions) x = array.element(static_cast<i64>(x) - 1);
    return positions;
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_zero(SEXP to) {
  guarded([&] {
    Array& array = array_at(to);
    array.device().fill_zero(array.destination().data, bytes_of(array.type(), array.length()));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_copy(SEXP from, SEXP to) {
  guarded([&] { copy(array_at(from), array_at(to)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_gather(SEXP from, SEXP axes, SEXP to) {
  guarded([&] { gather(array_at(from), selection_of(axes), array_at(to)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_scatter(SEXP from, SEXP axes, SEXP to) {
  guarded([&] { scatter(operand_at(from), selection_of(axes), array_at(to)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_transpose(SEXP from, double rows, double columns, SEXP to) {
  guarded([&] {
    transpose(array_at(from), static_cast<i64>(rows), static_cast<i64>(columns), array_at(to));
  });
}

// `key` is its low and high words.
// [[Rcpp::export(rng = false)]]
void cpp_array_draw(bool is_normal, double location, double scale, const std::vector<double>& key,
                    SEXP to) {
  guarded([&] {
    draw({is_normal, location, scale}, static_cast<u64>(key[1]) << 32 | static_cast<u64>(key[0]),
         array_at(to));
  });
}
