// What the bindings share: R's objects as the runtime's, and the runtime's errors as R's.
#pragma once

#include <Rcpp/Lightest>
#include <new>
#include <string>

#include "runtime/memory/array.h"
#include "support/error.h"

namespace rcudaenv::bindings {

// Calls from R, and their errors: host.cpp

// Reading R's options takes a tenth of a small launch's time, and most launches need none of them.
enum class Options { checked_first, read_on_demand };
void begin_call(Options options);

// Names this call's node, if it is being captured.
void label_call(const char* label);

[[noreturn]] void signal_in_r(const Error& error);

// Every entry point runs its body in this.
template <class Body>
auto guarded(const Body& body, Options options = Options::checked_first) {
  try {
    begin_call(options);
    return body();
  } catch (const Error& error) {
    signal_in_r(error);
  } catch (const std::bad_alloc&) {
    signal_in_r({ErrorKind::memory, "The computer is out of memory."});
  }
}

// For calls of R's API that can fail. R's jump becomes an exception, so destructors run.
template <class Body>
void unwinding(const Body& body) {
  Rcpp::unwindProtect([&] {
    body();
    return R_NilValue;
  });
}

// Calls one of the package's own R functions.
template <class... Args>
Rcpp::RObject call_package(const char* name, const Args&... args) {
  return Rcpp::Function(name, Rcpp::Environment::namespace_env("rcudaenv"))(args...);
}

// The user's expression as an error shows it. `boxed` is a list of that expression.
inline std::string quote_code(SEXP boxed) {
  return Rcpp::as<std::string>(call_package("quote_code", boxed));
}

// R's vectors: vectors.cpp

// An uninitialised vector.
Rcpp::RObject allocate_vector(SEXPTYPE type, i64 length);

// The element of a list, or NULL.
SEXP field(SEXP list, const char* name);

// The same element as a C++ value.
template <class T>
T field_as(SEXP list, const char* name) {
  return Rcpp::as<T>(field(list, name));
}
inline int integer_in(SEXP list, const char* name) { return Rf_asInteger(field(list, name)); }
inline double real_in(SEXP list, const char* name) { return Rf_asReal(field(list, name)); }
inline bool flag_in(SEXP list, const char* name) { return Rf_asLogical(field(list, name)) == TRUE; }

// The result of `f` for each element of a list.
template <class F>
auto lapply(SEXP list, const F& f) {
  std::vector<std::invoke_result_t<F, SEXP>> results;
  results.reserve(static_cast<std::size_t>(Rf_xlength(list)));
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) results.push_back(f(VECTOR_ELT(list, i)));
  return results;
}

// `x` is a double, integer or logical vector, which the caller keeps alive.
ElementType element_type(SEXP x);
HostVector host_vector(SEXP x);
void* numbers_of(SEXP x);

// Devices and arrays: device.cpp and array_object.cpp

// `id` is "cpu" or "cuda:N".
Device& device_named(const std::string& id);

// The array behind a cuda_array, or behind its pointer.
Array& array_at(SEXP x);

// An array's memory, to read and write in work that is about to be queued. Null for NULL.
template <class T>
T* data_of(SEXP array) {
  return array == R_NilValue ? nullptr : array_at(array).write<T>();
}

// A key for random numbers, from the low and high words that new_key() makes in R.
inline u64 key_from(const std::vector<double>& words) {
  return static_cast<u64>(words.at(1)) << 32 | static_cast<u64>(words.at(0));
}

}  // namespace rcudaenv::bindings
