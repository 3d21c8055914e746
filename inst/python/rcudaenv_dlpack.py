"""Puts DLPack tensors into Python's capsules, and takes them out. See R/kernel-dlpack.R."""

import ctypes
from typing import Any, Callable, Optional, Sequence, Tuple

PLAIN = b"dltensor"
VERSIONED = b"dltensor_versioned"
USED = {PLAIN: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}
VERSION = (1, 0)
CPU = 1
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
    """A cuda_array, with the methods of the array API standard.

    `lend(is_versioned, copy_to)` waits for its values, and gives a tensor's address or else a
    problem. The tensor shares them if `copy_to` is empty, and is otherwise a copy on that device.
    """

    def __init__(
        self, lend: Callable[[bool, str], Sequence[str]], place: Sequence[int], destructor: str
    ) -> None:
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
        """The values are ready on return, which serves any `stream`."""
        place = self._place if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
        if place != (CPU, 0) and place[0] != CUDA:
            raise BufferError(f"A cuda_array can't go to the DLPack device {place}.")
        moves = place != self._place
        if moves and copy is not None and not copy:
            raise BufferError("A cuda_array can't go to another device with `copy=False`.")
        is_versioned = max_version is not None and max_version[0] >= VERSION[0]
        device = f"cuda:{place[1]}" if place[0] == CUDA else "cpu"
        address, problem = self._lend(is_versioned, device if copy or moves else "")
        if problem:
            raise BufferError(problem)
        return _new(int(address), VERSIONED if is_versioned else PLAIN, self._destructor)


def capsule_of(x: Any) -> Any:
    stream = {"stream": LEGACY_STREAM} if x.__dlpack_device__()[0] == CUDA else {}
    try:
        return x.__dlpack__(max_version=VERSION, **stream)
    except TypeError:  # how the standard has an older library say that it lacks the argument
        return x.__dlpack__(**stream)


def _name_of(capsule: Any) -> bytes:
    return VERSIONED if _is_valid(capsule, VERSIONED) else PLAIN


def tensor_in(capsule: Any) -> Tuple[str, bool]:
    """Its address, and whether it is versioned."""
    name = _name_of(capsule)
    return str(_pointer(capsule, name)), name == VERSIONED


def mark_used(capsule: Any) -> None:
    _rename(capsule, USED[_name_of(capsule)])
