// The runtime's objects behind R's external pointers.
#pragma once

#include "bindings/bindings.h"

namespace rcudaenv::bindings {

// The pointer takes ownership of `handle`, whose type has `static constexpr const char* r_class`.
// `kept` lives as long as the pointer.
template <class Handle>
Rcpp::RObject make_handle(Handle* handle, SEXP kept = R_NilValue) {
  return SEXP(Rcpp::XPtr<Handle>(handle, true, Rf_install(Handle::r_class), kept));
}

// Null if it has been freed, or was read from a file.
template <class Handle>
Handle* handle_in(SEXP pointer) {
  static SEXP tag = Rf_install(Handle::r_class);
  const bool is_ours = TYPEOF(pointer) == EXTPTRSXP && R_ExternalPtrTag(pointer) == tag;
  return is_ours ? static_cast<Handle*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

// `object` is a list or pointer.
template <class Handle>
Handle& handle_of(SEXP object) {
  auto* handle = handle_in<Handle>(TYPEOF(object) == VECSXP ? field(object, "pointer") : object);
  if (handle != nullptr) return *handle;
  throw Error(ErrorKind::array,
              "This <" + std::string(Handle::r_class) +
                  "> was freed by `cuda_free()`, or comes from another R process.",
              "Make a new one.");
}

// What cpp_unsaved() was given, or NULL if `x` has been through a file. See unsaved.cpp.
SEXP unsaved_value(SEXP x);

struct StreamHandle : NonCopyable {
  static constexpr const char* r_class = "cuda_stream";

  explicit StreamHandle(Device& owner) : device(&owner), id(owner.open_stream()) {}
  ~StreamHandle() { device->streams().close(id); }

  Device* device;
  StreamId id;
};

// Makes a cuda_stream current while the result lives. NULL leaves the current one.
inline OnStream on_stream(Device& device, SEXP stream) {
  if (stream == R_NilValue) return {device, device.streams().current};
  const StreamHandle& chosen = handle_of<StreamHandle>(stream);
  if (chosen.device != &device) {
    throw Error(ErrorKind::argument, "`stream` is on \"" + chosen.device->info().id +
                                         "\", but the work is on \"" + device.info().id + "\".");
  }
  return {device, chosen.id};
}

}  // namespace rcudaenv::bindings
