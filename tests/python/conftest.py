import functools
import os
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest

import petrecon
from support import TOF, simulate_scan, skip_unless

TINY = {
    "scanner": {"rings": 2, "crystals_per_ring": 16, "radius_mm": 120, "ring_pitch_mm": 20},
    "image": {"size": (6, 5, 3), "voxel_mm": (24, 24, 10)},
    "simulate.counts": 300,
}
SIMULATIONS = {
    "sinogram": {},
    "tof": {"tof": TOF},
    "events": {"tof": TOF, "simulate.format": "events"},
    "frames": {
        "simulate.format": "petlink",
        "frames.durations_s": (20, 40),
        "study.isotope": "C-11",
    },
    "tiny": TINY,
    "tiny events": {**TINY, "simulate.format": "events"},
    "beds": {"simulate.bed_offsets_mm": (-7, 7), "image": None},
}


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A job in a shell's background starts with SIGINT ignored, and so would its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """Gives the config of a kind of scan, which is simulated once."""
    return functools.cache(
        lambda kind: simulate_scan(tmp_path_factory.mktemp(kind), SIMULATIONS[kind])
    )


@pytest.fixture(scope="session")
def has_gpu(scans):
    return petrecon.Model(scans("sinogram"), quiet=True).device != "cpu"


@pytest.fixture
def gpu(has_gpu):
    skip_unless(has_gpu, "GPU", "PETRECON_REQUIRE_GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def torch():
    skip_unless(find_spec("torch"), "PyTorch", "PETRECON_REQUIRE_TORCH")
    return __import__("torch")


@pytest.fixture
def open_formats():
    folder = os.environ.get("PETRECON_TEST_DATA")
    skip_unless(folder, "PETRECON_TEST_DATA", "PETRECON_REQUIRE_DATA")
    return Path(folder) / "open-formats"
