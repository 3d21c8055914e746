"""Puts DLPack tensors into Python's capsules, and takes them out. See R/dlpack.R."""

import ctypes
from typing import Any, Callable, Optional, Sequence, Tuple

PLAIN = b"dltensor"
VERSIONED = b"dltensor_versioned"
USED = b"used_dltensor"
DELETER_OFFSETS = {PLAIN: 56, VERSIONED: 16}
CUDA = 2
LEGACY_STREAM = 1

Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def _api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


# A capsule that is being destroyed can be passed only as an address.
_new = _api("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, Callback)
_is_valid = _api("PyCapsule_IsValid", ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)
_pointer = _api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)
_rename = _api("PyCapsule_SetName", ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)


def _drop_if_unused(capsule: int) -> None:
    for name, offset in DELETER_OFFSETS.items():
        if _is_valid(capsule, name):
            tensor = _pointer(capsule, name)
            Callback.from_address(tensor + offset)(tensor)


_destructor = Callback(_drop_if_unused)


class SharedArray:
    """A cuda_array. `lend(is_versioned)` waits for its values, and gives a tensor's address."""

    def __init__(self, lend: Callable[[bool], str], place: Sequence[int]) -> None:
        self._lend = lend
        self._place = (int(place[0]), int(place[1]))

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
        return _new(address, VERSIONED if is_versioned else PLAIN, _destructor)


def capsule_of(x: Any) -> Any:
    if x.__dlpack_device__()[0] == CUDA:
        return x.__dlpack__(stream=LEGACY_STREAM)
    return x.__dlpack__()


def address_in(capsule: Any) -> str:
    return str(_pointer(id(capsule), PLAIN))


def mark_used(capsule: Any) -> None:
    _rename(id(capsule), USED)
