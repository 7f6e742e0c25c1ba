"""Reads where an array lies from its DLPack capsule."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

_HOST_TYPES = (1, 3)  # ordinary and pinned
_CUDA_TYPES = (2, 13)  # ordinary and managed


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


def address_in(capsule: object) -> int:
    """Of the first value. It stays valid while the capsule lives."""
    tensor = _open_capsule(capsule, b"dltensor")[0]
    address: int = (tensor.data or 0) + tensor.byte_offset
    return address
