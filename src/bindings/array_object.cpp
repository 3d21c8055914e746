#include "bindings/array_object.h"

#include <array>
#include <utility>

#include "runtime/cpu/device.h"

namespace rcudaenv::bindings {
namespace {

// In the order of ElementType.
constexpr std::array type_names = {"double", "float", "integer", "logical"};

struct Symbols {
  SEXP tag = Rf_install("rcudaenv_array");
  SEXP pointer = Rf_install("pointer");
  SEXP type = Rf_install("type");
  SEXP device = Rf_install("device");
  SEXP length = Rf_install("length");
  SEXP shape = Rf_install("shape");
};

const Symbols& symbols() {
  static const Symbols all;
  return all;
}

SEXP array_class() {
  static SEXP kept = [] {
    Rcpp::RObject name = Rf_mkString("cuda_array");
    name.attr("package") = "rcudaenv";
    R_PreserveObject(name);
    return static_cast<SEXP>(name);
  }();
  return kept;
}

void delete_array(SEXP pointer) {
  delete static_cast<Array*>(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

Array copy_to(Device& device, SEXP x) {
  Array copy(device, element_type(x), Rf_xlength(x));
  copy.upload(host_vector(x));
  return copy;
}

}  // namespace

ElementType type_named(const std::string& name) {
  std::size_t i = 0;
  while (name != type_names.at(i)) ++i;
  return static_cast<ElementType>(i);
}

const char* name_of(ElementType type) { return type_names.at(static_cast<std::size_t>(type)); }

SEXPTYPE r_type(ElementType type) {
  if (type == ElementType::logical) return LGLSXP;
  return type == ElementType::int32 ? INTSXP : REALSXP;
}

bool is_array_object(SEXP x) {
  return TYPEOF(x) == S4SXP && TYPEOF(Rf_getAttrib(x, symbols().pointer)) == EXTPTRSXP &&
         Rf_inherits(x, "cuda_array") == TRUE;
}

Array* address_in(SEXP x) {
  SEXP pointer = TYPEOF(x) == S4SXP ? Rf_getAttrib(x, symbols().pointer) : x;
  const bool is_ours = TYPEOF(pointer) == EXTPTRSXP && R_ExternalPtrTag(pointer) == symbols().tag;
  return is_ours ? static_cast<Array*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

Array& array_at(SEXP x) {
  Array* array = address_in(x);
  if (array == nullptr) {
    throw Error(ErrorKind::array,
                "This <cuda_array> has no data: device memory isn't saved to a file or sent to "
                "another process.",
                "Save or send `as.array(x)` instead, and call `cuda_array()` on that afterwards.");
  }
  array->check_alive();
  return *array;
}

Rcpp::RObject make_array_object(Array array, SEXP shape, SEXP kept) {
  const Rcpp::RObject object = Rf_allocS4Object();
  const auto set = [&](SEXP slot, SEXP value) {
    Rf_setAttrib(object, slot, Rcpp::Shield<SEXP>(value));
    return value;
  };
  SEXP pointer = set(symbols().pointer, R_MakeExternalPtr(nullptr, symbols().tag, kept));
  set(symbols().type, Rf_mkString(name_of(array.type())));
  set(symbols().device, Rf_mkString(array.device().info().id.c_str()));
  set(symbols().length, Rf_ScalarReal(static_cast<double>(array.length())));
  set(symbols().shape, shape);
  set(R_ClassSymbol, array_class());
  R_RegisterCFinalizerEx(pointer, delete_array, FALSE);
  R_SetExternalPtrAddr(pointer, new Array(std::move(array)));
  return object;
}

Outline::Outline(SEXP x) {
  if (!is_array_object(x)) {
    type = element_type(x);
    length = Rf_xlength(x);
    dim = Rf_getAttrib(x, R_DimSymbol);
    dimnames = Rf_getAttrib(x, R_DimNamesSymbol);
    names = dim == R_NilValue ? Rf_getAttrib(x, R_NamesSymbol) : R_NilValue;
    return;
  }
  type = type_named(CHAR(Rf_asChar(Rf_getAttrib(x, symbols().type))));
  length = static_cast<i64>(Rf_asReal(Rf_getAttrib(x, symbols().length)));
  device = Rf_getAttrib(x, symbols().device);
  SEXP shape = Rf_getAttrib(x, symbols().shape);
  dim = field(shape, "dim");
  dimnames = field(shape, "dimnames");
  names = field(shape, "names");
}

HeldOperand::HeldOperand(SEXP x, Device& device) : operand{} {
  if (TYPEOF(x) == S4SXP) {
    operand = array_at(x).operand();
  } else if (Rf_xlength(x) == 1) {
    operand = {{nullptr, ElementType::float64}, 1, Rf_asReal(x)};
  } else {
    copy_ = device.is_gpu() ? copy_to(device, x) : borrow(x);
    operand = copy_->operand();
  }
}

Destination destination_in(SEXP x) {
  if (TYPEOF(x) == S4SXP) return array_at(x).destination();
  cpu_device().refuse_capture();
  return borrow(x).destination();
}

Array borrow(SEXP x) {
  if (cpu_device().capture() != nullptr) return copy_to(cpu_device(), x);
  const void* data = nullptr;
  unwinding([&] { data = DATAPTR_RO(x); });
  return {cpu_device(), Destination{const_cast<void*>(data), element_type(x)}, Rf_xlength(x)};
}

Rcpp::RObject owners_of(SEXP x) { return ALTREP(x) ? Rf_cons(x, owners_of(R_altrep_data1(x))) : x; }

}  // namespace rcudaenv::bindings
