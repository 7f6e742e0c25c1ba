"""A model's numbers, against the program's and against their definitions."""

import gzip
import shutil

import nibabel
import numpy as np
import pytest

import petrecon
from support import SCANNER, TOF, assert_close, dot, random_like

LIST = {"data.mode": "listmode"}
BARE = {"data.mu_map": None, "data.normalisation": None, "corrections.attenuation": "none"}
ENERGY = {"energy_window_kev": (425, 650), "energy_resolution": 0.12}
CASES = {
    "sinogram": ("sinogram", {"projector.psf_fwhm_mm": 7, "output.filter_fwhm_mm": 9}),
    "tof": ("tof", {}),
    "events": ("events", LIST),
    "events held out and left out": (
        "events",
        {**LIST, "data.holdout.fraction": 0.2, "data.max_ring_difference": 2},
    ),
    "on one side": ("sinogram", {"study": {"position": "HFDL", "overrule": ["position"]}, **BARE}),
    "stir": ("sinogram", {"projector.convention": "stir", "image.fov_radius_mm": None}),
    "narrow grid": ("sinogram", {"image.size": (9, 7, 5)}),
}


@pytest.fixture(params=CASES)
def case(request, scans):
    kind, overrides = CASES[request.param]
    return scans(kind), {"output.image": None, **overrides}


def em(parts, image, iterations):
    for part in list(parts) * iterations:
        expected = np.maximum(part.forward(image) + part.background, 1e-30)
        seen = part.sensitivity > 0
        image[seen] *= part.back(part.prompts / expected)[seen] / part.sensitivity[seen]
    return image


@pytest.mark.parametrize("subsets", [1, 3])
def test_em_equals_the_programs(case, device, subsets):
    config, overrides = case[0], {**case[1], "recon.iterations": 3, "recon.subsets": subsets}
    result = petrecon.run(config, overrides, device=device)
    model = petrecon.Model(config, overrides, device=device)
    image = em([model] if subsets == 1 else model.subsets, model.initial, 3)

    assert_close(model.as_output(image), result.image, 1e-4)
    assert np.allclose(model.output_affine, result.affine, atol=1e-4)


def test_the_parts_fit_together(case, device):
    model = petrecon.Model(case[0], {**case[1], "recon.subsets": 3}, device=device)
    for part in (model, model.subsets[2]):
        for low in (0.5, -1):
            x, y = random_like(part.image_shape, 1, low), random_like(part.data_shape, 2, low)
            projected = part.forward(x)
            scale = dot(projected, y) if low > 0 else np.sqrt(dot(projected, projected) * dot(y, y))
            assert abs(dot(projected, y) - dot(x, part.back(y))) < 1e-5 * scale

    image = model.initial * random_like(model.image_shape, 3)
    expected = np.maximum(model.forward(image) + model.background, 1e-30)
    assert_close(
        model.gradient(image), model.back(model.prompts / expected) - model.sensitivity, 1e-4
    )
    assert_close(sum(part.gradient(image) for part in model.subsets), model.gradient(image), 1e-4)

    # For events the background's total is left out, and the sensitivity gives the trues.
    has_bins = len(model.data_shape) > 1
    trues = dot(model.sensitivity, image)
    value = (
        dot(model.prompts, np.log(expected)) - trues - has_bins * model.background.sum(dtype=float)
    )
    assert model.log_likelihood(image) == pytest.approx(value, rel=1e-5)

    shares = [part.forward(image) for part in model.subsets]
    if has_bins:
        assert all(np.allclose(model.forward(image)[n::3], shares[n], rtol=1e-5) for n in range(3))
    else:
        assert np.array_equal(model.forward(image), np.concatenate(shares))


NO_BACKGROUND = {"data.randoms": None, "data.background": None, "output.image": None}
FINE_TOF = {"tof.fwhm_ps": 4000}  # against which the bins are too fine for sheets


@pytest.mark.parametrize(("kind", "overrides"), [("events", LIST), ("tof", {}), ("tof", FINE_TOF)])
def test_huge_values_do_not_hide_the_others(scans, device, kind, overrides):
    """counts / max(expected, 1e-30) has such values, and they once left an image of zeros."""
    model = petrecon.Model(scans(kind), overrides, device=device)
    values = random_like(model.data_shape, 5)
    large, huge = np.zeros_like(values), np.zeros_like(values)
    lengths = model.forward(model.initial).ravel()
    large.flat[np.argmax(lengths)], huge.flat[np.argsort(lengths)[-len(lengths) // 20]] = (
        1e15,
        -1e30,
    )
    parts = [model.back(part).astype(float) for part in (values, large, huge)]

    found = model.back(values + large + huge)
    alone = (parts[1] == 0) & (parts[2] == 0)
    assert alone.mean() > 0.5
    assert_close(found[alone], parts[0][alone], 1e-4)
    assert_close(found[parts[2] == 0], sum(parts)[parts[2] == 0], 1e-4)
    assert_close(found, sum(parts), 1e-4)


@pytest.mark.parametrize(("kind", "overrides"), [("events", LIST), ("tof", {}), ("sinogram", {})])
def test_counts_where_none_are_expected_are_left_out(scans, device, kind, overrides):
    model = petrecon.Model(scans(kind), {**overrides, **NO_BACKGROUND}, device=device)
    image = model.initial
    image[:12] = 0
    expected = model.forward(image).astype(float)
    seen = expected > 0

    assert model.prompts[~seen].sum() > 0.05 * model.prompts.sum()
    value = dot(model.prompts[seen], np.log(expected[seen])) - dot(model.sensitivity, image)
    assert model.log_likelihood(image) == pytest.approx(value, rel=1e-5)


def test_the_true_image_gives_the_counts(scans, device):
    model = petrecon.Model(scans("tof"), device=device)
    truth = nibabel.load(scans("tof").parent / "truth.nii.gz")

    assert model.data_shape[::2] == (SCANNER["crystals_per_ring"] // 2, TOF["bins"])
    assert np.allclose(model.affine, truth.affine, atol=1e-4)
    assert model.prompts.sum() == np.fromfile(scans("tof").parent / "prompts.s", "f4").sum()
    assert model.background.sum() == pytest.approx(0.2 * 6e4, rel=0.01)
    trues = model.forward(np.asarray(truth.dataobj))
    assert trues.sum() == pytest.approx(0.8 * 6e4, rel=0.02)
    # Poisson noise alone is left in the views' profiles.
    found, expected = (
        values.sum(axis=(2, 3)) for values in (model.prompts, trues + model.background)
    )
    assert np.mean((found - expected) ** 2 / expected) < 1.3


def test_the_image_covers_activity_beyond_the_grid(scans):
    model = petrecon.Model(scans("sinogram"), CASES["narrow grid"][1])
    image = em([model], model.initial, 2)
    first = np.linalg.solve(model.affine, model.output_affine[:, 3]).round().astype(int)

    assert model.image_shape[0] > 9
    assert model.as_output(image)[4, 3, 2] == image[tuple(first[:3] + np.array([4, 3, 2]))] > 0


def test_a_model_refuses_what_the_program_does(scans):
    config = scans("sinogram")
    mistake = {"data.randoms": config.parent / "prompts.hs", "corrections.scatter": "none"}
    with pytest.raises(petrecon.Error, match="background-is-prompts"):
        petrecon.Model(config, mistake, quiet=True)

    meant = petrecon.Model(config, {**mistake, "study.overrule": "background-is-prompts"})
    assert np.allclose(meant.background, meant.prompts, rtol=1e-5)


def test_the_background_holds_the_estimated_scatter(scans, device):
    overrides = {
        "corrections.scatter": "sss",
        "scanner": ENERGY,
        "recon.subsets": 1,
        "recon.iterations": 2,
        "output.image": None,
    }
    result = petrecon.run(scans("tiny"), overrides, device=device)
    model = petrecon.Model(scans("tiny"), overrides, device=device)

    assert model.background.sum() > 1.02 * 0.2 * 300
    assert_close(model.as_output(em([model], model.initial, 2)), result.image, 1e-4)


def test_weighted_events_keep_their_counts(open_formats, device, tmp_path):
    """A histogram of CASToR's with fractions of counts becomes such events."""
    for path in (open_formats / "castor-points").iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    stored = gzip.decompress((tmp_path / "histogram.Cdf.gz").read_bytes())
    records = np.frombuffer(bytearray(stored), "<f4").reshape(-1, 16)
    records[:, 4:14:2] *= 0.7  # the counts of the five TOF bins
    records.tofile(tmp_path / "histogram.Cdf")
    config = {"data.prompts": tmp_path / "histogram.Cdh", "recon": {"iterations": 2, "subsets": 2}}
    model = petrecon.Model(config, device=device)

    assert model.prompts.sum() == pytest.approx(0.7 * 58193, rel=1e-5)
    image = em(model.subsets, model.initial, 2)
    assert_close(model.as_output(image), petrecon.run(config, device=device).image, 1e-4)


def test_a_frame_is_chosen(scans):
    overrides = {"recon.iterations": 2, "recon.subsets": 1, "output.image": None}
    model = petrecon.Model(scans("frames"), overrides, frame=1)
    result = petrecon.run(scans("frames"), overrides)

    assert_close(model.as_output(em([model], model.initial, 2)), result.image[..., 1], 1e-4)
    for choice, words in (({}, "pass frame=0 to 1"), ({"frame": 2}, "no frame 2")):
        with pytest.raises(petrecon.InputError, match=words):
            petrecon.Model(scans("frames"), **choice)


def test_each_bed_puts_the_hot_spot_in_its_place(scans):
    for bed in (0, 1):
        model = petrecon.Model(scans("beds"), {"recon.subsets": 4}, bed=bed)
        image = em(model.subsets, model.initial, 2)
        places = np.indices(image.shape).reshape(3, -1).T @ model.affine[:3, :3].T
        places += model.affine[:3, 3]
        hot = np.maximum(image.ravel() - 0.5 * image.max(), 0)
        assert np.allclose(np.average(places, axis=0, weights=hot), (20, 12, 4), atol=3)
        with pytest.raises(petrecon.InputError, match="blends its beds"):
            model.as_output(image)


def test_osl_equals_the_programs(scans, device):
    overrides = {
        "recon": {"algorithm": "osl", "iterations": 3, "subsets": 1},
        "prior": {"potential": "rdp", "strength": 0.5},
        "output.image": None,
    }
    model = petrecon.Model(scans("sinogram"), overrides, device=device)
    image, seen = model.initial, model.sensitivity > 0
    for _ in range(3):
        late = model.sensitivity + model.penalty_gradient(image)
        image[seen] *= (model.gradient(image) + model.sensitivity)[seen] / late[seen]
    assert_close(image, petrecon.run(scans("sinogram"), overrides, device=device).image, 1e-4)

    step = 0.01 * image * random_like(image.shape, 4, -1)
    change = (model.penalty(image + step) - model.penalty(image - step)) / 2
    assert change == pytest.approx(dot(model.penalty_gradient(image), step), rel=0.01)
    assert petrecon.Model(scans("sinogram")).penalty(image) == 0
