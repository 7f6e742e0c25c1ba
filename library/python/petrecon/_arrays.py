"""The little that NumPy, CuPy and PyTorch do differently. Only NumPy is imported unasked."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from petrecon._dlpack import cuda_device_of

LIBRARIES = ("numpy", "cupy", "torch")


class Home(NamedTuple):
    """A library, and the device on which its arrays lie."""

    library: str
    cuda_device: int | None

    def current(self) -> AbstractContextManager[object]:
        """Makes the GPU the thread's current one, and afterwards restores the caller's."""
        if self.cuda_device is None:
            return nullcontext()
        cuda = sys.modules[self.library].cuda
        manager: AbstractContextManager[object] = (
            cuda.device if self.library == "torch" else cuda.Device
        )(self.cuda_device)
        return manager

    def empty(self, shape: tuple[int, ...]) -> Any:
        module = sys.modules[self.library]
        if self.library == "torch":
            device = "cpu" if self.cuda_device is None else self.cuda_device
            return module.empty(shape, dtype=module.float32, device=device)
        return module.empty(shape, module.float32)

    def contiguous(self, array: Any) -> Any:
        if self.library == "torch":
            return array.resolve_neg().contiguous()
        if self.library == "numpy":  # DLPack refuses a read-only array
            return np.require(np.asarray(array), requirements=("C", "A", "W"))
        return sys.modules[self.library].ascontiguousarray(array)

    def capsule(self, array: Any) -> object:
        """DLPack's, with no regard to streams: PyTorch's `__dlpack__` takes 0.1 ms for that."""
        if self.library == "torch":
            return sys.modules["torch"].to_dlpack(array)
        return array.__dlpack__() if self.cuda_device is None else array.__dlpack__(stream=-1)

    def finish_queued_work(self) -> None:
        """Our kernels run on the default stream, so only another stream needs waiting for."""
        if self.cuda_device is None:
            return
        cuda = sys.modules[self.library].cuda
        if self.library == "torch":
            stream = cuda.current_stream(self.cuda_device)
            is_default = stream.cuda_stream == 0
        else:
            stream = cuda.get_current_stream()
            is_default = stream.ptr == 0
        if not is_default:
            stream.synchronize()


HOST = Home("numpy", None)


def device_name(cuda_device: int | None) -> str:
    return "cpu" if cuda_device is None else f"cuda:{cuda_device}"


def import_library(library: str) -> None:
    if library not in LIBRARIES:
        raise ValueError(f'arrays must be "numpy", "cupy" or "torch", not {library!r}')
    import_module(library)


def home_on(library: str, cuda_device: int | None) -> Home:
    """Where a library keeps its arrays for a model on that device."""
    if library == "cupy" and cuda_device is None:
        raise ValueError('CuPy needs a GPU, but the model is on the CPU; pass arrays="numpy"')
    return HOST if library == "numpy" else Home(library, cuda_device)


def _library_of(array: object) -> str | None:
    for library, name in (("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray")):
        kind = getattr(sys.modules.get(library), name, None)
        if kind is not None and isinstance(array, kind):
            return library
    return None


def accept(
    array: Any, name: str, shape: tuple[int, ...], cuda_device: int | None, usual: Home
) -> tuple[Any, Home]:
    """Checks an argument of a model on that device, and says where its result belongs.

    Another library's array is viewed as one of NumPy's or, on a GPU, of the `usual` library's.
    """
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(
            f"{name} must be an array of NumPy, CuPy or PyTorch, not a {type(array).__name__}"
        )
    library = _library_of(array)
    if library == "torch" and (array.device.type not in ("cpu", "cuda") or array.is_sparse):
        raise ValueError(f"{name} must be a dense tensor on the cpu or cuda, not {array.type()}")
    lies_on = cuda_device_of(array)
    if lies_on not in (None, cuda_device):
        raise ValueError(
            f"{name} is on the device {device_name(lies_on)}, but the model is on "
            f'{device_name(cuda_device)}; move it, or pass device="{device_name(lies_on)}" to Model'
        )
    if library is None:
        library = "numpy" if lies_on is None else usual.library
        if lies_on is not None and library == "numpy":
            raise TypeError(
                f"{name} is a {type(array).__name__} on a GPU, so the result needs a library "
                'there; pass arrays="cupy" or arrays="torch" to Model'
            )
        array = sys.modules[library].from_dlpack(array)
    if array.dtype != sys.modules[library].float32:
        raise TypeError(f"{name} has the type {array.dtype}, but must be float32; convert it")
    if tuple(array.shape) != shape:
        raise ValueError(f"{name} has the shape {tuple(array.shape)}, but must have {shape}")
    if library == "torch" and array.requires_grad:
        if sys.modules[library].is_grad_enabled():
            raise TypeError(
                f"{name} requires a gradient; use the functions of petrecon.torch, or detach it"
            )
        array = array.detach()
    return array, Home(library, lies_on)
