// Makes, fills, reads and summarises a cuda_array. R has checked that lengths and devices agree.
#include <algorithm>

#include "arrays/draws.h"
#include "arrays/moves.h"
#include "arrays/summaries.h"
#include "bindings/array_object.h"
#include "runtime/platform/system.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

// Each of `axes` has `count` and `extent`, and an array of `positions` or else `first` and `step`.
Selection selection_of(SEXP axes) {
  Selection selection{Rf_length(axes), {}};
  if (selection.rank > Selection::max_axes) {
    throw Error(ErrorKind::argument, "A <cuda_array> takes at most 16 subscripts.");
  }
  for (int k = 0; k < selection.rank; ++k) {
    SEXP axis = VECTOR_ELT(axes, k);
    const auto number = [&](const char* name) { return static_cast<i64>(real_in(axis, name)); };
    SEXP positions = field(axis, "positions");
    selection.axes[k] =
        positions == R_NilValue
            ? Axis{{}, number("first"), number("step"), number("count"), number("extent")}
            : Axis{array_at(positions).column(), 0, 0, number("count"), number("extent")};
  }
  return selection;
}

Rcpp::RObject new_array(const std::string& type, const std::string& device, double length,
                        SEXP shape, Memory memory) {
  return make_array_object({device_named(device), type_named(type), checked_length(length), memory},
                           shape);
}

Skip skipping(bool removes_missing) { return removes_missing ? Skip::missing : Skip::none; }

}  // namespace

// Its contents are yet to be written.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_new_array(const std::string& type, const std::string& device, double length,
                            SEXP shape) {
  return guarded([&] { return new_array(type, device, length, shape, Memory::device); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_new_pinned(const std::string& type, const std::string& device, double length,
                             SEXP shape) {
  return guarded([&] { return new_array(type, device, length, shape, Memory::pinned); });
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_pinned(SEXP x) { return address_in(x) != nullptr && address_in(x)->is_pinned(); }

// A CPU array that reads the memory of `x`, and must never be written.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_array_borrow(SEXP x, SEXP shape) {
  return guarded([&] { return make_array_object(borrow(x), shape, owners_of(x)); });
}

// An R vector that nothing has written yet.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_fresh_vector(const std::string& type, double length) {
  return guarded(
      [&] {
        Rcpp::RObject out = allocate_vector(r_type(type_named(type)), checked_length(length));
        platform::advise_huge_pages(numbers_of(out), bytes_of(element_type(out), Rf_xlength(out)));
        return out;
      },
      Options::read_on_demand);
}

// [[Rcpp::export(rng = false)]]
void cpp_array_free(SEXP x) {
  if (Array* array = address_in(x)) array->free();
}

// Returns how many values the array's type can't hold.
// [[Rcpp::export(rng = false)]]
double cpp_array_upload(SEXP x, SEXP to) {
  return guarded([&] { return static_cast<double>(array_at(to).upload(host_vector(x))); });
}

// The first `most` elements, or all if there are fewer.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_array_download(SEXP x, double most) {
  return guarded([&] {
    const Array& array = array_at(x);
    const auto count = static_cast<i64>(std::min(most, static_cast<double>(array.length())));
    Rcpp::RObject out = allocate_vector(r_type(array.type()), count);
    array.download(numbers_of(out), count);
    return out;
  });
}

// The elements at these positions from 1, which are within the array, as doubles.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_array_elements(SEXP x, std::vector<double> positions) {
  return guarded([&] {
    const Array& array = array_at(x);
    const auto is_gap = [](double at, double next) { return next != at + 1; };
    for (auto run = positions.begin(); run != positions.end();) {
      const auto last =
          std::min(std::adjacent_find(run, positions.end(), is_gap), positions.end() - 1);
      array.read_elements(static_cast<i64>(*run) - 1, last - run + 1, &*run);
      run = last + 1;
    }
    return positions;
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_zero(SEXP to) {
  guarded([&] { fill_zero(array_at(to)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_copy(SEXP from, SEXP to) {
  guarded([&] {
    label_call("copy");
    copy(array_at(from), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_gather(SEXP from, SEXP axes, SEXP to) {
  guarded([&] {
    label_call("[");
    gather(array_at(from), selection_of(axes), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_scatter(SEXP from, SEXP axes, SEXP to) {
  guarded([&] {
    label_call("[<-");
    const HeldOperand values(from, array_at(to).device());
    scatter(values.operand, selection_of(axes), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_transpose(SEXP from, double rows, double columns, SEXP to) {
  guarded([&] {
    label_call("t");
    transpose(array_at(from), static_cast<i64>(rows), static_cast<i64>(columns), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_draw(bool is_normal, double location, double scale, const std::vector<double>& key,
                    SEXP to) {
  guarded([&] {
    label_call(is_normal ? "cuda_rnorm" : "cuda_runif");
    draw({is_normal, location, scale}, key_from(key), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
double cpp_array_sum(SEXP x, bool removes_missing, bool takes_mean) {
  return guarded([&] {
    const auto total = summarise<Total>(array_at(x), skipping(removes_missing));
    return takes_mean ? total.mean(array_at(x).length()) : total.value();
  });
}

// [[Rcpp::export(rng = false)]]
double cpp_array_product(SEXP x, bool removes_missing) {
  return guarded(
      [&] { return summarise<WideProduct>(array_at(x), skipping(removes_missing)).value(); });
}

// The least and the most, or Inf and -Inf, and then 0, NaN or NA for what is missing.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_array_extent(SEXP x, bool is_of_finite) {
  return guarded([&] {
    const auto extent =
        summarise<Extent>(array_at(x), is_of_finite ? Skip::non_finite : Skip::none);
    return std::vector{extent.least, extent.most, extent.missing};
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_sum_lines(SEXP x, double length, bool are_rows, bool removes_missing,
                         bool takes_means, SEXP to) {
  guarded([&] {
    label_call(takes_means ? "means" : "sums");
    Array& out = array_at(to);
    sum_lines(array_at(x), {out.length(), static_cast<i64>(length), are_rows},
              skipping(removes_missing), takes_means, out);
  });
}

// `cumulation` counts from 0.
// [[Rcpp::export(rng = false)]]
void cpp_array_cumulate(SEXP x, int cumulation, SEXP to) {
  guarded([&] {
    label_call("cumulate");
    cumulate(array_at(x), static_cast<Cumulation>(cumulation), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
double cpp_array_count_selected(SEXP mask) {
  return guarded(
      [&] { return static_cast<double>(summarise<Count>(array_at(mask), Skip::none).selected); });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_find_selected(SEXP mask, SEXP to) {
  guarded([&] { find_selected(array_at(mask), array_at(to)); });
}
