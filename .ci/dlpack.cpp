// It compiles only if our declarations agree with DLPack's own header.
#include <dlpack/dlpack.h>

#include <cstddef>

#include "runtime/memory/dlpack_abi.h"

using namespace rcudaenv::dlpack;

#define SAME_FIELD(Ours, ours, Theirs, theirs)                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours{}.ours) == sizeof(Theirs{}.theirs))

static_assert(sizeof(Tensor) == sizeof(DLTensor));
SAME_FIELD(Tensor, data, DLTensor, data);
SAME_FIELD(Tensor, place.kind, DLTensor, device.device_type);
SAME_FIELD(Tensor, place.index, DLTensor, device.device_id);
SAME_FIELD(Tensor, rank, DLTensor, ndim);
SAME_FIELD(Tensor, code, DLTensor, dtype.code);
SAME_FIELD(Tensor, bits, DLTensor, dtype.bits);
SAME_FIELD(Tensor, lanes, DLTensor, dtype.lanes);
SAME_FIELD(Tensor, shape, DLTensor, shape);
SAME_FIELD(Tensor, strides, DLTensor, strides);
SAME_FIELD(Tensor, byte_offset, DLTensor, byte_offset);
static_assert(sizeof *Tensor{}.shape == sizeof *DLTensor{}.shape);
static_assert(sizeof *Tensor{}.strides == sizeof *DLTensor{}.strides);

static_assert(sizeof(Managed) == sizeof(DLManagedTensor));
SAME_FIELD(Managed, tensor, DLManagedTensor, dl_tensor);
SAME_FIELD(Managed, context, DLManagedTensor, manager_ctx);
SAME_FIELD(Managed, deleter, DLManagedTensor, deleter);

static_assert(sizeof(Versioned) == sizeof(DLManagedTensorVersioned));
SAME_FIELD(Versioned, major, DLManagedTensorVersioned, version.major);
SAME_FIELD(Versioned, minor, DLManagedTensorVersioned, version.minor);
SAME_FIELD(Versioned, context, DLManagedTensorVersioned, manager_ctx);
SAME_FIELD(Versioned, deleter, DLManagedTensorVersioned, deleter);
SAME_FIELD(Versioned, flags, DLManagedTensorVersioned, flags);
SAME_FIELD(Versioned, tensor, DLManagedTensorVersioned, dl_tensor);

static_assert(major_version == DLPACK_MAJOR_VERSION);
static_assert(on_cpu == kDLCPU && on_cuda == kDLCUDA);
static_assert(integer_code == kDLInt && float_code == kDLFloat);
static_assert(read_only_flag == DLPACK_FLAG_BITMASK_READ_ONLY);
static_assert(copied_flag == DLPACK_FLAG_BITMASK_IS_COPIED);

// The step defines these from inst/python.
static_assert(PYTHON_CPU == kDLCPU && PYTHON_CUDA == kDLCUDA);
static_assert(PYTHON_MAJOR == DLPACK_MAJOR_VERSION && PYTHON_MINOR <= DLPACK_MINOR_VERSION);
