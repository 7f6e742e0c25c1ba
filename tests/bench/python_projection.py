"""Times W2 and W3 through petrecon.Model on a GPU, as petrecon_bench times them in C.

In a folder for scratch files:  petrecon_bench write-w3 && python python_projection.py
"""

import functools
import json
import statistics
import time
from pathlib import Path

import cupy
import numpy as np
import torch

import petrecon
from petrecon._binding import BindingArray, ErrorReport, ModelCall, library

DISCOVERY = {
    "scanner": {
        "shape": "polygon",
        "rings": 36,
        "crystals_per_ring": 544,
        "radius_mm": 380.56,
        "ring_pitch_mm": 5.31556,
        "block_crystals": 16,
        "block_rings": 9,
        "crystal_pitch_mm": 4.03125,
        "block_gap_mm": 2.8,
    },
    "tof": {"fwhm_ps": 385, "bin_ps": 169, "bins": 29},
    "data": {"prompts": "discovery.npy", "tangential_bins": 415},
    "image": {"size": (215, 215, 71), "voxel_mm": 2.78, "support": "grid"},
    "corrections": {"scatter": "none"},
}
WORKLOADS = {
    "W2": {"data.mode": "sinogram", "data.span": 1, "recon.subsets": 34},
    "W3": {"data.mode": "listmode", "recon.subsets": 1},
}


def median_ms(function, argument):
    times = []
    for _ in range(32):
        start = time.perf_counter()
        function(argument)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def host_copy_bytes(work):
    """Of the largest copy between the host and the GPU."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    profile.export_chrome_trace("trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert any(event.get("cat") == "kernel" for event in events)
    copies = [e for e in events if e.get("cat") == "gpu_memcpy" and "DtoD" not in e["name"]]
    return max((event["args"]["bytes"] for event in copies), default=0)


def direct_ms(model, operation, source, target):
    """The C function alone, on arrays that are there already."""
    arrays = (BindingArray(array.data.ptr, array.size, False) for array in (source, target))
    call = ModelCall(operation.encode(), 0, *arrays)
    function = functools.partial(library().petrecon_model_call, model._handle._model, call)
    assert function(ErrorReport()) == 0
    return median_ms(function, ErrorReport())


def measure(name, model):
    """Returns a function that projects forward and back."""
    part = model.subsets[0]
    x, y = np.ogrid[-107:108, -107:108]
    inside = (2.78 * np.hypot(x, y) < 285)[..., None]
    image = cupy.asarray(inside * np.random.default_rng(1).random(model.image_shape), "f4")
    values = cupy.random.uniform(0.1, 1, part.data_shape, dtype="f4")
    times_ms = {
        "C": (
            direct_ms(model, "forward", image, cupy.empty_like(values)),
            direct_ms(model, "back", values, cupy.empty_like(image)),
        )
    }
    for caller, convert in (("CuPy", cupy.asarray), ("PyTorch", torch.from_dlpack)):
        times_ms[caller] = (
            median_ms(part.forward, convert(image)),
            median_ms(part.back, convert(values)),
        )
    for caller, (forward, back) in times_ms.items():
        print(f"{name}, {caller}: {forward:.3f} + {back:.3f} = {forward + back:.3f} ms")
    return lambda: [part.back(part.forward(x)) for x in (image, torch.from_dlpack(image))]


def main():
    projections = [
        measure(name, petrecon.Model(DISCOVERY, overrides, device="cuda", quiet=True))
        for name, overrides in WORKLOADS.items()
    ]
    # This comes last, since the profiler may slow all that follows it.
    copied = host_copy_bytes(lambda: [project() for project in projections])
    print(f"The largest copy to or from the host has {copied} bytes")


if __name__ == "__main__":
    main()
