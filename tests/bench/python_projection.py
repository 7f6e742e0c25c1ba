"""Times W2 and W3 through petrecon.Model on a GPU, as petrecon_bench times them in C.

In a folder for scratch files:  petrecon_bench write-w3 && python python_projection.py
"""

import json
import statistics
import time
from pathlib import Path

import cupy
import nibabel
import numpy as np
import torch

import petrecon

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


def measure(name, overrides):
    with petrecon.Model(DISCOVERY, overrides, device="cuda", quiet=True) as model:
        part = model.subsets[0]
        x, y = np.ogrid[-107:108, -107:108]
        inside = (2.78 * np.hypot(x, y) < 285)[..., None]
        image = cupy.asarray(inside * np.random.default_rng(1).random(model.image_shape), "f4")
        values = cupy.random.uniform(0.1, 1, part.data_shape, dtype="f4")
        for library, convert in (("CuPy", cupy.asarray), ("PyTorch", torch.from_dlpack)):
            forward = median_ms(part.forward, convert(image))
            back = median_ms(part.back, convert(values))
            print(f"{name}, {library}: {forward:.3f} + {back:.3f} = {forward + back:.3f} ms")
        copied = host_copy_bytes(lambda: part.back(part.forward(image)))
        print(f"{name}: the largest copy to or from the host has {copied} bytes")


def main():
    x, y, _ = np.meshgrid(*[np.arange(-40, 41) * 5.0] * 3, indexing="ij")
    affine = np.diag([5.0, 5, 5, 1])
    affine[:3, 3] = -200
    water = (0.096 * (np.hypot(x, y) < 180)).astype("f4")
    nibabel.save(nibabel.Nifti1Image(water, affine), "water.nii")
    for name, overrides in WORKLOADS.items():
        measure(name, overrides)
        measure(f"{name} with attenuation", {**overrides, "data.mu_map": "water.nii"})


if __name__ == "__main__":
    main()
