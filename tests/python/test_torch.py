"""The differentiable functions."""

import pytest

import petrecon
from support import assert_close, random_like

PRIOR = {"recon.algorithm": "osl", "prior": {"potential": "rdp", "strength": 1}}


@pytest.fixture
def functions(torch):
    import petrecon.torch

    return petrecon.torch


@pytest.mark.parametrize("kind", ["sinogram", "tof", "events"])
def test_pytorchs_gradient_is_the_models(torch, functions, scans, device, kind):
    mode = {"data.mode": "listmode"} if kind == "events" else {}
    model = petrecon.Model(scans(kind), PRIOR | mode, device=device, arrays="torch")
    image = model.initial * torch.tensor(random_like(model.image_shape, 1), device=device)
    gradient, of_penalty = model.gradient(image), model.penalty_gradient(image)
    image.requires_grad_()

    projected = functions.forward(model, image)
    trues = (model.sensitivity * image).sum() if kind == "events" else projected.sum()
    value = torch.xlogy(model.prompts, projected + model.background).sum() - trues
    assert_close(torch.autograd.grad(value, image)[0], gradient, 1e-4)

    value = 3 * functions.log_likelihood(model, image) - functions.penalty(model, image)
    assert_close(torch.autograd.grad(value, image)[0], 3 * gradient - of_penalty, 1e-6)


def test_batches_and_second_derivatives(torch, functions, scans, device):
    part = petrecon.Model(scans("tof"), {"recon.subsets": 4}, device=device).subsets[1]
    values = torch.tensor(random_like((2, 1, *part.data_shape), 2), device=device).requires_grad_()

    half_square = functions.back(part, values).square().sum() / 2
    (gradient,) = torch.autograd.grad(half_square, values, create_graph=True)
    (second,) = torch.autograd.grad(gradient.sum(), values)

    one = values.detach()[1, 0]
    assert_close(gradient[1, 0], part.forward(part.back(one)), 1e-6)
    assert_close(second[1, 0], part.forward(part.back(torch.ones_like(one))), 1e-6)


def test_mistaken_tensors_are_explained(torch, scans):
    model = petrecon.Model(scans("sinogram"), device="cpu", arrays="torch")
    for tensor, kind, words in (
        (model.initial.requires_grad_(), TypeError, r"petrecon\.torch"),
        (model.initial.bfloat16(), TypeError, "bfloat16"),
        (model.initial.to("meta"), ValueError, "on the cpu or cuda"),
        (model.initial.to_sparse(), ValueError, "dense"),
    ):
        with pytest.raises(kind, match=words):
            model.forward(tensor)


def test_a_result_may_be_changed_in_place(torch, functions, scans):
    """On one side, the model's images are views with swapped axes."""
    side = {"study": {"position": "HFDL", "overrule": ["position"]}, "data.mu_map": None}
    model = petrecon.Model(scans("tiny"), side, device="cpu", arrays="torch")
    values = torch.ones(model.data_shape, requires_grad=True)
    functions.back(model, values).mul_(2).sum().backward()
    assert_close(values.grad, 2 * model.forward(torch.ones(model.image_shape)), 1e-5)
