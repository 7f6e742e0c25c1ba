"""What a model accepts, refuses and frees."""

import copy
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import petrecon
from support import SOURCE, assert_close, python_with_package, random_like, to_numpy


@pytest.fixture
def model(scans, device):
    return petrecon.Model(scans("tof"), device=device)


class Foreign:
    """An array of a library that petrecon does not know."""

    def __init__(self, array, device=None):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device or self.array.__dlpack_device__()


def test_any_layout_gives_the_same_values(model):
    image = random_like(model.image_shape, 1)
    frozen = image.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(bytearray(image.nbytes + 1), "f4", offset=1).reshape(image.shape)
    unaligned[...] = image
    reversed_twice = image[::-1].copy()[::-1]
    for same in (np.asfortranarray(image), reversed_twice, frozen, unaligned, Foreign(image)):
        assert np.array_equal(model.forward(same), model.forward(image))
    assert np.array_equal(image, frozen)


def test_mistaken_arrays_are_explained(model):
    image = model.initial
    calls = (model.forward, model.gradient, model.log_likelihood, model.penalty, model.as_output)
    for call in calls:
        for array, kind, words in (
            (image.T, ValueError, r"shape \(9, 21, 23\), but must have \(23, 21, 9\)"),
            (image.ravel(), ValueError, "shape"),
            (image[:0], ValueError, "shape"),
            (image.astype(float), TypeError, "float64, but must be float32"),
            (image.astype(">f4"), TypeError, "float32"),
            (image.astype("i4"), TypeError, "int32"),
            (image.astype(object), TypeError, "object"),
            (image.tolist(), TypeError, "not a list"),
            (None, TypeError, "not a NoneType"),
            (Foreign(image, (2, 7)), ValueError, "device cuda:7, but the model is on"),
            (Foreign(image, (8, 0)), ValueError, "device of DLPack type 8"),
        ):
            with pytest.raises(kind, match=words):
                call(array)
    with pytest.raises(ValueError, match="values has the shape"):
        model.subsets[0].back(model.prompts)


@pytest.mark.parametrize("kind", ["tof", "events"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_show_in_the_result(scans, device, kind, value):
    mode = {"data.mode": "listmode"} if kind == "events" else {}
    model = petrecon.Model(scans(kind), mode, device=device)
    image, values = model.initial, np.ones(model.data_shape, "f4")
    expected = model.back(values)
    image[11, 10, 4] = values[len(values) // 2] = value

    assert not np.isfinite(model.forward(image)).all()
    assert not np.isfinite(model.back(values)).all()
    assert not np.isfinite(model.gradient(image)).all()
    assert not np.isfinite(model.log_likelihood(image))
    assert np.array_equal(model.back(np.ones_like(values)), expected)


def test_streamed_data_give_the_same_values(scans, device):
    for kind, mode in (("tof", {}), ("events", {"data.mode": "listmode"})):
        whole = petrecon.Model(scans(kind), {**mode, "recon.subsets": 8}, device=device)
        with pytest.raises(petrecon.InputError, match="this needs") as refusal:
            petrecon.Model(
                scans(kind),
                {**mode, "recon.subsets": 8, "recon.memory_limit_mb": 0.01},
                device=device,
            )
        least_mb = float(str(refusal.value).split("this needs ")[1].split()[0])
        limit = {**mode, "recon.subsets": 8, "recon.memory_limit_mb": least_mb * 1.04 + 0.1}
        streamed = petrecon.Model(scans(kind), limit, device=device)
        assert np.array_equal(streamed.forward(whole.initial), whole.forward(whole.initial))
        assert np.array_equal(streamed.back(streamed.background), whole.back(whole.background))


def test_a_closed_model_says_so(model):
    subset, image = model.subsets[0], model.initial
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(model)
    with model:
        subset.forward(image)
    model.close()
    with pytest.raises(petrecon.Error, match="closed"):
        subset.forward(image)


def test_threads_may_share_a_model(model):
    images = [random_like(model.image_shape, seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(model.gradient, images))
    assert all(np.array_equal(a, model.gradient(b)) for a, b in zip(results, images))


def test_a_forked_process_is_told_to_make_its_own(scans):
    script = """
import os, petrecon
model = petrecon.Model(sys.argv[1], device="cpu")
expected = model.log_likelihood(model.initial)
if os.fork() == 0:
    try:
        model.initial
    except petrecon.Error as error:
        model = petrecon.Model(sys.argv[1], device="cpu")
        print(error, model.log_likelihood(model.initial) == expected)
else:
    os.wait()
"""
    output = subprocess.check_output(python_with_package(script, scans("tof")), text=True)
    assert output == "a model cannot be used after a fork; make one in the new process True\n"


def test_ctrl_c_stops_the_loading(scans, monkeypatch):
    """The signal comes with the log's first line, and the steps that remain must not end."""
    lines = []

    class Interrupter:
        def write(self, text):
            lines.append(text)
            os.kill(os.getpid(), signal.SIGINT)

    def record(name, *arguments):
        try:
            call(name, *arguments)
        except petrecon.Error as error:
            lines.append(str(error))

    config, call = scans("tof"), petrecon._binding.call
    monkeypatch.setattr("sys.stderr", Interrupter())
    monkeypatch.setattr("petrecon._binding.call", record)
    with pytest.raises(KeyboardInterrupt):
        petrecon.Model(config, {"image.size": (400, 400, 9), "image.voxel_mm": (0.4, 0.4, 3.5)})
    assert lines[-1] == "interrupted"


def test_a_thousand_models_leak_nothing(scans):
    """In an interpreter of its own, whose malloc caches nothing."""
    script = SOURCE / "tests/python/count_leaks.py"
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    environment["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
    command = python_with_package(script.read_text(), scans("tiny"), scans("tiny events"))
    grown = json.loads(subprocess.check_output(command, env=environment))

    # One block lost on the rarest path would make 100 of Python's, or 3,200 bytes of malloc's.
    assert grown.pop("blocks") < 50
    assert grown.pop("bytes") < 1600
    assert not any(grown.values())


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("kind", ["tof", "events"])
def test_arrays_stay_on_the_gpu(scans, gpu, library, kind):
    module = pytest.importorskip(library)
    overrides = {"data.mode": "listmode"} if kind == "events" else {}
    on_host = petrecon.Model(scans(kind), overrides, device="cpu")
    model = petrecon.Model(scans(kind), overrides, device="cuda", arrays=library)

    stream = module.cuda.Stream(non_blocking=True) if library == "cupy" else module.cuda.Stream()
    with stream if library == "cupy" else module.cuda.stream(stream):
        image, busy = model.initial, module.zeros_like(model.initial).reshape(-1)
        for _ in range(2000):  # so that the image is ready long after the call has begun
            busy += 1
        image = image * busy.reshape(image.shape) / 1000
        back = model.back(model.prompts / (model.forward(image) + model.background))
        found = to_numpy(back)

    assert type(back) is type(image) and back.__dlpack_device__() == (2, 0)
    assert_close(found, on_host.gradient(2 * on_host.initial) + on_host.sensitivity, 2e-3)
    assert np.array_equal(to_numpy(model.gradient(Foreign(image))), model.gradient(to_numpy(image)))
    with pytest.raises(ValueError, match="device cuda:0, but the model is on cpu"):
        on_host.forward(image)


def test_dropped_models_free_the_gpu(scans, gpu):
    cupy = pytest.importorskip("cupy")

    def free_bytes(models):
        for _ in range(models):
            petrecon.Model(scans("tof"), device="cuda", quiet=True).close()
        return cupy.cuda.runtime.memGetInfo()[0]

    assert free_bytes(2) <= free_bytes(100)
