// See R/kernel-dlpack.R. An address is decimal text, which R and Python both carry exactly.
#include "runtime/memory/dlpack.h"

#include <cstdint>

#include "bindings/array_object.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

void* address_from(const std::string& text) {
  return reinterpret_cast<void*>(std::stoull(text));  // NOLINT(performance-no-int-to-ptr)
}

template <class Pointer>
std::string text_of(Pointer address) {
  return std::to_string(reinterpret_cast<std::uintptr_t>(address));
}

// Python's own, which nothing links to.
int (*capsule_is_valid)(void*, const char*) = nullptr;
void* (*capsule_pointer)(void*, const char*) = nullptr;

// Whoever takes a tensor renames its capsule.
void drop_if_unused(void* capsule) {
  for (const bool is_versioned : {false, true}) {
    const char* name = is_versioned ? "dltensor_versioned" : "dltensor";
    if (capsule_is_valid(capsule, name) != 0)
      dlpack::drop({capsule_pointer(capsule, name), is_versioned});
  }
}

}  // namespace

// Takes the addresses of PyCapsule_IsValid() and PyCapsule_GetPointer().
// [[Rcpp::export(rng = false)]]
std::string cpp_dlpack_destructor(const std::vector<std::string>& functions) {
  capsule_is_valid = reinterpret_cast<decltype(capsule_is_valid)>(address_from(functions.at(0)));
  capsule_pointer = reinterpret_cast<decltype(capsule_pointer)>(address_from(functions.at(1)));
  return text_of(&drop_if_unused);
}

// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_dlpack_place(SEXP x) {
  return guarded([&] {
    const dlpack::Place place = dlpack::place_of(array_at(x).device());
    return std::vector{place.kind, place.index};
  });
}

// [[Rcpp::export(rng = false)]]
std::string cpp_dlpack_lend(SEXP x, const std::vector<double>& shape, bool is_versioned,
                            bool is_copy) {
  return guarded([&] {
    return text_of(dlpack::lend(array_at(x), {shape.begin(), shape.end()}, is_versioned, is_copy));
  });
}

// Its `shape`, and whether it `is_read_only`. It throws whatever cpp_dlpack_borrow() would.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_dlpack_outline(const std::string& address, bool is_versioned) {
  return guarded([&] {
    const dlpack::Outline outline = dlpack::outline_of({address_from(address), is_versioned});
    device_named(outline.device).refuse_capture();
    return Rcpp::List::create(
        Rcpp::Named("shape") = std::vector<double>(outline.shape.begin(), outline.shape.end()),
        Rcpp::Named("is_read_only") = outline.is_read_only);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_dlpack_borrow(const std::string& address, bool is_versioned, SEXP shape) {
  return guarded([&] {
    const dlpack::Handle tensor{address_from(address), is_versioned};
    Device& device = device_named(dlpack::outline_of(tensor).device);
    return make_array_object(dlpack::borrow(device, tensor), shape);
  });
}
