"""A model's projections and objective as differentiable functions of PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from petrecon._model import Model, Subset

__all__ = ["back", "forward", "log_likelihood", "penalty"]

_Map = Callable[[Tensor], Tensor]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, array: Tensor, apply: _Map, adjoint: _Map) -> Tensor:
        context.maps = (adjoint, apply)
        # For a patient on one side it is a view, which PyTorch would not let change in place.
        return apply(array).contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Linear.apply(gradient, *context.maps), None, None


class _Scalar(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, image: Tensor, value: Callable[[Tensor], float], gradient: _Map
    ) -> Tensor:
        context.save_for_backward(image)
        context.gradient = gradient
        return torch.tensor(value(image), dtype=torch.float64, device=image.device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, weight: Tensor) -> tuple[Tensor, None, None]:
        return context.gradient(*context.saved_tensors) * weight.float(), None, None


def _each(array: Tensor, axes: int, function: _Map) -> Tensor:
    """Applies a function of arrays with so many axes along any further ones in front."""
    if not isinstance(array, Tensor):
        raise TypeError(f"expected a tensor of PyTorch, not a {type(array).__name__}")
    if array.dim() <= axes:
        return function(array)
    return torch.stack([_each(item, axes, function) for item in array])


def forward(model: Subset, image: Tensor) -> Tensor:
    """`model.forward`, for a model or one of its subsets. Axes in front make a batch."""
    return _each(image, 3, lambda one: _Linear.apply(one, model.forward, model.back))


def back(model: Subset, values: Tensor) -> Tensor:
    """`model.back`, likewise."""
    axes = len(model.data_shape)
    return _each(values, axes, lambda one: _Linear.apply(one, model.back, model.forward))


def log_likelihood(model: Model, image: Tensor) -> Tensor:
    """`model.log_likelihood` in float64. It keeps no projection for the backward pass."""
    return _each(image, 3, lambda one: _Scalar.apply(one, model.log_likelihood, model.gradient))


def penalty(model: Model, image: Tensor) -> Tensor:
    """`model.penalty` in float64."""
    return _each(image, 3, lambda one: _Scalar.apply(one, model.penalty, model.penalty_gradient))
