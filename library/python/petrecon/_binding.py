"""The structs and functions of app/binding/binding.h. ctypes releases the GIL for each call."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import POINTER, Structure, c_bool, c_char, c_char_p, c_double, c_int, c_int64, c_void_p

from petrecon._command import native_file
from petrecon._config import Request
from petrecon._errors import error_of_status

PATH_MAX = 4096


class ErrorReport(Structure):
    _fields_ = (("kind", c_int), ("message", c_char * 2048))


class BindingConfig(Structure):
    _fields_ = (
        ("path", c_char_p),
        ("text", c_char_p),
        ("overrides", POINTER(c_char_p)),
        ("override_count", c_int),
        ("fallback_image", c_char_p),
    )


class ModelRequest(Structure):
    _fields_ = (
        ("config", BindingConfig),
        ("device", c_char_p),
        ("frame", c_int),
        ("bed", c_int),
        ("log_descriptor", c_int),
        ("quiet", c_bool),
        ("cancelled", POINTER(c_int)),
    )


class BindingArray(Structure):
    _fields_ = (("values", c_void_p), ("count", c_int64), ("is_on_host", c_bool))


class ModelCall(Structure):
    _fields_ = (
        ("operation", c_char_p),
        ("subset", c_int),
        ("input", BindingArray),
        ("output", BindingArray),
        ("number", c_double),
    )


@functools.cache
def library() -> ctypes.CDLL:
    # As in the program, OpenMP's threads should soon stop spinning. It reads this as it is loaded.
    shortens_waits = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if shortens_waits:
        os.environ["GOMP_SPINCOUNT"] = "1000"
    try:
        calls = ctypes.CDLL(str(native_file("petrecon-binding.so")))
    finally:
        if shortens_waits:
            os.environ.pop("GOMP_SPINCOUNT", None)

    report = POINTER(ErrorReport)
    calls.petrecon_binding_target.argtypes = (POINTER(BindingConfig), c_bool, c_char_p, report)
    calls.petrecon_model_open.argtypes = (POINTER(ModelRequest), POINTER(c_void_p), report)
    calls.petrecon_model_close.argtypes = (c_void_p,)
    calls.petrecon_model_close.restype = None
    calls.petrecon_model_description.argtypes = (c_void_p,)
    calls.petrecon_model_description.restype = c_char_p
    calls.petrecon_model_call.argtypes = (c_void_p, POINTER(ModelCall), report)
    return calls


def call(function: str, *arguments: object) -> None:
    """Calls a function whose last parameter is the error, and raises that."""
    report = ErrorReport()
    if getattr(library(), function)(*arguments, report) != 0:
        raise error_of_status(report.kind, report.message.decode(errors="replace"))


def binding_config(request: Request, fallback_image: str | None) -> BindingConfig:
    def encoded(text: str | None) -> bytes | None:
        return None if text is None else os.fsencode(text)

    count = len(request.overrides)
    return BindingConfig(
        encoded(request.path),
        encoded(request.text),
        (c_char_p * count)(*map(encoded, request.overrides)),
        count,
        encoded(fallback_image),
    )


def find_target(request: Request, *, simulates: bool, fallback_image: str | None = None) -> str:
    """The image that `run` would write, or the folder that `simulate` would."""
    path = ctypes.create_string_buffer(PATH_MAX)
    call("petrecon_binding_target", binding_config(request, fallback_image), simulates, path)
    return os.fsdecode(path.value)
