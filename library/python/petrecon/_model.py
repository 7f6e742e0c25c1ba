"""One frame's data and corrections, for algorithms that are written in Python."""

from __future__ import annotations

import math
import operator
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from petrecon._arrays import HOST, Home, accept, device_name, home_on, import_library
from petrecon._binding import BindingArray, ModelCall
from petrecon._config import Config, Overrides, make_request
from petrecon._dlpack import address_in
from petrecon._handle import Handle

Array = TypeVar("Array")
_Kind = Literal["image", "values", "output"]
_ALL_SUBSETS = -1


def _affine(rows: list[list[float]]) -> NDArray[np.float64]:
    return np.array([*rows, [0, 0, 0, 1]], dtype=np.float64)


def _index(name: str, value: int | None) -> int:
    if value is not None and not 0 <= operator.index(value) < 2**31:
        raise ValueError(f"{name} is counted from 0, and cannot be {value}")
    return -1 if value is None else operator.index(value)


def _lend(home: Home, array: Any, to: BindingArray) -> object:
    """Describes an array without gaps to the C code, and returns what keeps it alive."""
    capsule = home.capsule(array)
    to.values = address_in(capsule)
    to.count = math.prod(array.shape)
    to.is_on_host = home.cuda_device is None
    return capsule


class Subset:
    """Some of a model's views or events.

    The expected counts are `forward(image) + background`. Arguments are float32 arrays of NumPy,
    CuPy or PyTorch, and each result is a new array of the same kind, on the same device.
    """

    def __init__(self, handle: Handle, home: Home, index: int) -> None:
        description = handle.description
        self._handle = handle
        self._home = home
        self._index = index
        self._cuda_device = description["cuda_device"] if description["cuda_device"] >= 0 else None
        self._swaps_axes: bool = description["swaps_axes"]
        self._output_shape: tuple[int, ...] = tuple(description["output"]["shape"])
        self.image_shape: tuple[int, ...] = tuple(description["image"]["shape"])
        self.data_shape: tuple[int, ...] = tuple(
            description["values"] if index == _ALL_SUBSETS else description["subsets"][index]
        )
        """(views, tangential bins, TOF bins, planes), or (events,)."""

    def _shape(self, kind: _Kind) -> tuple[int, ...]:
        if kind == "values":
            return self.data_shape
        return self.image_shape if kind == "image" else self._output_shape

    def _call(self, operation: str, takes: _Kind | None, array: Any, gives: _Kind | None) -> Any:
        home = self._home
        if takes:
            array, home = accept(array, takes, self._shape(takes), self._cuda_device, home)
        call = ModelCall(operation.encode(), self._index)
        source = target = result = None
        with home.current():
            # The C code's images follow the scanner's axes, which a patient on one side swaps.
            if takes:
                if takes == "image" and self._swaps_axes:
                    array = array.swapaxes(0, 1)
                source = _lend(home, home.contiguous(array), call.input)
            swaps = gives != "values" and self._swaps_axes
            if gives:
                shape = self._shape(gives)
                place = HOST if gives == "output" else home
                result = place.empty((shape[1], shape[0], shape[2]) if swaps else shape)
                target = _lend(place, result, call.output)
            home.finish_queued_work()
            self._handle.call(call, (source, target), is_brief=home.cuda_device is not None)
        if result is None:
            return call.number
        return result.swapaxes(0, 1) if swaps else result

    def forward(self, image: Array) -> Array:
        """The trues that an image is expected to give, with every correction. It is linear."""
        values: Array = self._call("forward", "image", image, "values")
        return values

    def back(self, values: Array) -> Array:
        """The adjoint of `forward`."""
        image: Array = self._call("back", "values", values, "image")
        return image

    def gradient(self, image: Array) -> Array:
        """That of the log-likelihood: back(prompts / expected counts) - sensitivity."""
        gradient: Array = self._call("gradient", "image", image, "image")
        return gradient

    @cached_property
    def prompts(self) -> Any:
        """The measured counts. An event has 1, or 0 if it is left out."""
        return self._call("prompts", None, None, "values")

    @cached_property
    def background(self) -> Any:
        """The expected randoms and scatter."""
        return self._call("background", None, None, "values")

    @cached_property
    def sensitivity(self) -> Any:
        """The counts that a unit in each voxel is expected to give, on all possible lines."""
        return self._call("sensitivity", None, None, "image")


class Model(Subset):
    """Loads one frame as `petrecon run` does, with all its corrections, and keeps it on a device.

    `config`, `overrides`, `device` and `quiet` are those of `run`. `frame` and `bed` count from 0,
    and are needed if the study has several. `arrays` names the library of `initial`, `sensitivity`,
    `prompts` and `background`; CuPy's and PyTorch's lie on the model's device.

    Images are indexed as a NIfTI file is. They cover all the activity that the scanner sees, which
    can be more than the config's grid: see `as_output`.
    """

    def __init__(
        self,
        config: Config,
        overrides: Overrides | None = None,
        *,
        frame: int | None = None,
        bed: int | None = None,
        device: str = "auto",
        arrays: Literal["numpy", "cupy", "torch"] = "numpy",
        quiet: bool = False,
    ) -> None:
        import_library(arrays)
        request = make_request(config, overrides)
        handle = Handle(request, str(device), _index("frame", frame), _index("bed", bed), quiet)
        description = handle.description
        super().__init__(handle, HOST, _ALL_SUBSETS)
        self._home = home_on(arrays, self._cuda_device)
        self.device = device_name(self._cuda_device)
        self.affine = _affine(description["image"]["affine"])
        """From an image's (i, j, k, 1) to RAS in mm."""
        self.output_affine = _affine(description["output"]["affine"])
        """The same for the images of `as_output`."""
        self.diagnostics: list[dict[str, str]] = description["diagnostics"]
        self.subsets = tuple(
            Subset(handle, self._home, index) for index in range(len(description["subsets"]))
        )
        """Those of `recon.subsets`, each with the projections and arrays of its share."""

    @property
    def initial(self) -> Any:
        """A new copy of the image from which the program would start."""
        return self._call("initial", None, None, "image")

    def log_likelihood(self, image: Any) -> float:
        """The sum of prompts * log(expected) - expected; for events, up to a constant."""
        return float(self._call("log_likelihood", "image", image, None))

    def penalty(self, image: Any) -> float:
        """That of the config's prior, with its beta; 0 without one."""
        return float(self._call("penalty", "image", image, None))

    def penalty_gradient(self, image: Array) -> Array:
        gradient: Array = self._call("penalty_gradient", "image", image, "image")
        return gradient

    def as_output(self, image: Any) -> NDArray[np.float32]:
        """The image as the program would write it: filtered, on the config's grid, in its units."""
        output: NDArray[np.float32] = self._call("as_output", "image", image, "output")
        return output

    def close(self) -> None:
        """Frees the device's memory now. Dropping the model and its subsets does so too."""
        self._handle.close()

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Model cannot be copied or pickled; make another from its config")

    def __repr__(self) -> str:
        return f"<petrecon.Model: image {self.image_shape}, data {self.data_shape}, {self.device}>"
