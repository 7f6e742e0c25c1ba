"""Small scans, and what several test files check."""

import os
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest

import petrecon
from petrecon._command import native_file

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = native_file("petrecon")
SCANNER = {"rings": 5, "crystals_per_ring": 64, "radius_mm": 120, "ring_pitch_mm": 7}
IMAGE = {"size": (23, 21, 9), "voxel_mm": (6, 6.5, 3.5)}
TOF = {"fwhm_ps": 400, "bin_ps": 250, "bins": 9}


def skip_unless(present, what, variable):
    """A variable that is 1 makes the lack a failure."""
    if not present:
        (pytest.fail if os.environ.get(variable) == "1" else pytest.skip)(f"there is no {what}")


def python_with_package(script, *arguments):
    """The command for a script in an interpreter of its own."""
    folder = str(Path(petrecon.__file__).parents[1])
    prelude = f"import sys; sys.path.insert(0, {folder!r})\n"
    return [sys.executable, "-c", prelude + script, *map(str, arguments)]


def simulate_scan(folder, overrides):
    """An off-centre cylinder with a hot spot, which no mirror or swap of axes leaves the same."""
    x, y, z = np.meshgrid(*(np.arange(-n, n + 1) * 4.0 for n in (15, 15, 6)), indexing="ij")
    body = np.hypot(x - 4, y + 2) < 46
    activity = body * (1 + 5 * ((x - 20) ** 2 + (y - 12) ** 2 + (z - 4) ** 2 < 150))
    affine = np.diag([4.0, 4, 4, 1])
    affine[:3, 3] = -60, -60, -24
    for name, values in (("activity", activity), ("mu", 0.096 * body)):
        nibabel.save(nibabel.Nifti1Image(values.astype("f4"), affine), folder / f"{name}.nii")
    settings = {
        "phantom": folder / "activity.nii",
        "mu_map": folder / "mu.nii",
        "counts": 6e4,
        "randoms_fraction": 0.2,
        "folder": folder / "scan",
    }
    config = {"scanner": SCANNER, "image": IMAGE, "simulate": settings}
    return petrecon.simulate(config, overrides, device="cpu", quiet=True)


def to_numpy(array):
    if hasattr(array, "cpu"):
        return array.detach().cpu().numpy()
    return array.get() if hasattr(array, "get") else array


def dot(a, b):
    return float(np.vdot(to_numpy(a).astype(float), to_numpy(b).astype(float)))


def assert_close(found, expected, share):
    """Within a share of the largest value."""
    found, expected = to_numpy(found), to_numpy(expected)
    assert found.shape == expected.shape
    assert np.abs(expected).max() > 0
    assert np.abs(found - expected).max() <= share * np.abs(expected).max()


def random_like(shape, seed, low=0.5):
    return np.random.default_rng(seed).uniform(low, 1, shape).astype("f4")
