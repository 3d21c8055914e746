"""Puts DLPack tensors into Python's capsules, and takes them out. See R/dlpack.R."""

import ctypes
from typing import Any, Callable, Optional, Sequence, Tuple

PLAIN = b"dltensor"
VERSIONED = b"dltensor_versioned"
USED = b"used_dltensor"
CUDA = 2
LEGACY_STREAM = 1


def _api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


_new = _api("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_is_valid = _api("PyCapsule_IsValid", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
_pointer = _api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
_rename = _api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)


def capsule_functions() -> Sequence[str]:
    """For the destructor. One in Python would swallow any exception that is pending."""
    return [str(ctypes.cast(f, ctypes.c_void_p).value) for f in (_is_valid, _pointer)]


class SharedArray:
    """A cuda_array. `lend(is_versioned)` waits for its values, and gives a tensor's address."""

    def __init__(self, lend: Callable[[bool], str], place: Sequence[int], destructor: str) -> None:
        self._lend = lend
        self._place = (int(place[0]), int(place[1]))
        self._destructor = int(destructor)

    def __dlpack_device__(self) -> Tuple[int, int]:
        return self._place

    def __dlpack__(
        self,
        stream: Optional[int] = None,
        max_version: Optional[Tuple[int, int]] = None,
        dl_device: Optional[Tuple[int, int]] = None,
        copy: Optional[bool] = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self._place):
            raise BufferError("A cuda_array is shared where it is, and never copied.")
        is_versioned = max_version is not None and max_version[0] >= 1
        address = int(self._lend(is_versioned))
        return _new(address, VERSIONED if is_versioned else PLAIN, self._destructor)


def capsule_of(x: Any) -> Any:
    if x.__dlpack_device__()[0] == CUDA:
        return x.__dlpack__(stream=LEGACY_STREAM)
    return x.__dlpack__()


def address_in(capsule: Any) -> str:
    return str(_pointer(capsule, PLAIN))


def mark_used(capsule: Any) -> None:
    _rename(capsule, USED)
