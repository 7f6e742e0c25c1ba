"""Reads where an array lies from its DLPack capsule."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

_HOST_TYPES = (1, 3)  # ordinary and pinned
_CUDA_TYPES = (2, 13)  # ordinary and managed
_DEFAULT_STREAM = 1  # on which all our kernels run


class _Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("type_code", c_uint8),
        ("type_bits", c_uint8),
        ("type_lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def cuda_device_of(array: Any) -> int | None:
    """The index of the array's GPU; None on the host."""
    kind, index = array.__dlpack_device__()
    if kind in _HOST_TYPES:
        return None
    if kind in _CUDA_TYPES:
        return int(index)
    raise ValueError(f"the array is on a device of DLPack type {kind}; use the CPU or CUDA")


class Borrowed:
    """The memory of a float32 array without gaps. It stays valid while this object lives.

    On a GPU, work that the array's library has queued for it comes before our kernels.
    """

    __slots__ = ("_capsule", "address", "count")

    def __init__(self, array: Any, is_on_host: bool) -> None:
        # A capsule that is not marked as used lets go of the array when it is freed.
        self._capsule = (
            array.__dlpack__() if is_on_host else array.__dlpack__(stream=_DEFAULT_STREAM)
        )
        tensor = _open_capsule(self._capsule, b"dltensor").contents
        count = 1
        fits = (tensor.type_code, tensor.type_bits, tensor.type_lanes) == (2, 32, 1)
        shape, strides = tensor.shape, tensor.strides
        for axis in reversed(range(tensor.ndim)):
            fits &= not strides or shape[axis] < 2 or strides[axis] == count
            count *= shape[axis]
        if count > 0 and not fits:
            raise TypeError("the array's DLPack capsule does not hold contiguous float32 values")
        self.address: int = (tensor.data or 0) + tensor.byte_offset
        self.count = count
