#!/usr/bin/env python3
"""Times the studies S1 to S5 of docs/performance.md as whole processes, on a GPU.

    studies.py BUILD_FOLDER [--runs N] [STUDY]...

The scans are made in the working folder, once. A study is timed only if its image is right. Every
run must then repeat that image bit for bit, and stay within the bound on host memory.
"""

import argparse
import gzip
import hashlib
import json
import os
import shutil
import statistics
import struct
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).resolve().parents[2]
SCANNERS = {"s1": "ge-discovery-mi-4", "s2": "siemens-vision-600", "s5": "ge-discovery-mi-4"}
QUADRA = """scanner = "siemens-quadra"; data = { prompts = "quadra-200.npy"; };
            recon = { iterations = 4; subsets = 5; %s };"""
SHORT_FRAMES = """scanner = "ge-discovery-mi-4"; data = { prompts = "s5/events.npy"; };
                  image = { size = (80, 80, 48); voxel_mm = 4; };
                  recon = { iterations = 2; subsets = 1; }; frames = { durations_s = (%s); };"""
STATIC = 'scanner = "{1}"; data = {{ prompts = "{0}/events.npy"; mu_map = "{0}/mu.nii.gz"; }};'
# For each study: its config, and the file that holds its events.
STUDIES = {
    "s1": (STATIC.format("s1", SCANNERS["s1"]), "s1/events.npy"),
    "s2": (STATIC.format("s2", SCANNERS["s2"]), "s2/events.npy"),
    "s3": (QUADRA % "", "quadra-200.npy"),
    "s3-limited": (QUADRA % "memory_limit_mb = 8000;", "quadra-200.npy"),
    "s4": ('extends = "s4/reconstruct.cfg";', "s4/scan.l"),
    "s5": (SHORT_FRAMES % ", ".join(["0.1"] * 599), "s5/events.npy"),
}


def make_scan(name, device):
    if Path(STUDIES[name][1]).exists():
        return
    if name.startswith("s3"):
        subprocess.run(["petrecon_bench", "write-quadra"], check=True, stdout=subprocess.DEVNULL)
        return
    config = Path(f"{name}-simulate.cfg")
    if name == "s4":
        text = f'extends = "{SOURCE}/configs/study/mmr.cfg"; simulate = {{ folder = "s4"; }};'
    else:
        text = f"""scanner = "{SCANNERS[name]}"; simulate = {{ counts = 1e8; format = "events";
                   folder = "{name}"; scatter = {str(name != "s5").lower()}; }};"""
    config.write_text(text + "\n")
    subprocess.run(["petrecon", "simulate", config, "--device", device, "--quiet"], check=True)


def reconstruct(name, text, device):
    """Returns the seconds from start to exit, and the most bytes of host memory."""
    shutil.rmtree(f"out/{name}", ignore_errors=True)
    Path(f"{name}.cfg").write_text(f'{text}\noutput = {{ image = "out/{name}/image.nii"; }};\n')
    start = time.perf_counter()
    process = subprocess.Popen(["petrecon", "run", f"{name}.cfg", "--device", device, "--quiet"])
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise ValueError("petrecon failed")
    return seconds, usage.ru_maxrss * 1024


def read_image(path):
    """The float32 values as [frame, z, y, x], and the voxels' positions along z, y and x."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        data = file.read()
    size = struct.unpack_from("<4h", data, 42)
    affine = np.frombuffer(data, "<f4", 12, 280).reshape(3, 4)
    values = np.frombuffer(data, "<f4", offset=int(struct.unpack_from("<f", data, 108)[0]))
    places = [affine[n, 3] + affine[n, n] * np.arange(size[n]) for n in (2, 1, 0)]
    return values.reshape(-1, size[2], size[1], size[0]), places


def on_grid(path, places):
    """The first frame of an image, by its nearest voxels."""
    values, own = read_image(path)
    nearest = [abs(a[:, None] - b).argmin(axis=1) for a, b in zip(places, own, strict=True)]
    return values[0][np.ix_(*nearest)]


def eroded(mask, steps):
    for axis in range(3):
        for _ in range(steps):
            mask = mask & np.roll(mask, 1, axis) & np.roll(mask, -1, axis)
    return mask


def radii(places):
    return np.hypot(places[1][:, None], places[2])[None]


def check_body(name):
    """Wrong attenuation tilts the background, and wrong scatter also fills the cold lung."""
    (image,), places = read_image(f"out/{name}/image.nii")
    regions = on_grid(f"{name}/regions.nii.gz", places)
    body, lung = eroded(regions == 1, 4), eroded(regions == 2, 4)
    inner = radii(places) < 90
    return [
        (
            "inner over outer background, less 1",
            image[body & inner].mean() / image[body & ~inner].mean() - 1,
            0.03,
        ),
        ("lung over background", image[lung].mean() / image[body].mean(), 0.10),
    ]


def check_cylinder(name):
    """The decays fill an elliptical cylinder evenly."""
    (image,), (_, y, x) = read_image(f"out/{name}/image.nii")
    section = image.sum(axis=0, dtype=float)
    reach = np.hypot(y[:, None] / 125, x / 175)
    rim = section[(reach > 0.6) & (reach < 0.9)].mean()
    return [
        ("share outside the cylinder", section[reach > 1.1].sum() / section.sum(), 0.01),
        ("middle over rim, less 1", section[reach < 0.4].mean() / rim - 1, 0.05),
    ]


def check_dynamic(name):
    """The background of the last six frames is close to its true Bq/mL."""
    frames, places = read_image(f"out/{name}/image.nii")
    truth, _ = read_image(f"{name}/truth.nii.gz")
    body = eroded(on_grid(f"{name}/regions.nii.gz", places) == 1, 4)
    errors = [
        frames[n][body].mean(dtype=float) / truth[n][body].mean(dtype=float) - 1
        for n in range(-6, 0)
    ]
    return [("worst background over its truth, less 1", max(errors, key=abs), 0.02)]


def check_short_frames(name):
    """Two iterations are nearly linear, so the frames average to the image of all their events."""
    frames, places = read_image(f"out/{name}/image.nii")
    (whole,), _ = read_image("out/s5-whole/image.nii")
    body = eroded(on_grid(f"{name}/regions.nii.gz", places) == 1, 2)
    levels = frames[:, body].mean(axis=1, dtype=float) / whole[body].mean(dtype=float)
    mean = frames.mean(axis=0, dtype=float)
    return [
        ("worst frame over the whole, less 1", max(levels - 1, key=abs), 0.05),
        (
            "mean of the frames against the whole",
            np.linalg.norm((mean - whole)[body]) / np.linalg.norm(whole[body]),
            0.05,
        ),
    ]


CHECKS = {
    "s1": check_body,
    "s2": check_body,
    "s3": check_cylinder,
    "s3-limited": check_cylinder,
    "s4": check_dynamic,
    "s5": check_short_frames,
}


def digest(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha1").digest()


def time_plain_copy(source, size):
    """The seconds that one thread takes to read a file, and to write and sync `size` bytes."""
    piece = bytearray(os.urandom(1 << 20))
    start = time.perf_counter()
    with open(source, "rb", buffering=0) as file:
        while file.readinto(piece):
            pass
    middle = time.perf_counter()
    with open("out/plain", "wb", buffering=0) as file:
        for _ in range(size >> 20):
            file.write(piece)
        os.fsync(file.fileno())
    end = time.perf_counter()
    os.remove("out/plain")
    return middle - start, end - middle


def check(name):
    """In a process of its own, since a child counts its parent's memory as its own."""
    with ProcessPoolExecutor(1) as pool:
        findings = pool.submit(CHECKS[name], name).result()
    for what, value, limit in findings:
        print(f"  {what}: {value:+.4f} (limit {limit})")
    if not all(abs(value) <= limit for _, value, limit in findings):
        raise ValueError("the image is wrong")


def measure(name, device, runs):
    text, events = STUDIES[name]
    image = Path(f"out/{name}/image.nii")
    make_scan(name, device)
    os.sync()
    if name == "s5":
        reconstruct("s5-whole", SHORT_FRAMES % "59.9", device)
    reconstruct(name, text, device)
    check(name)
    first, results = digest(image), []
    for _ in range(runs):
        seconds, host = reconstruct(name, text, device)
        results.append(
            (seconds, host, json.loads(image.with_suffix(".json").read_text())["petrecon"])
        )
        if digest(image) != first:
            raise ValueError("the image differs from run to run")

    times = [seconds for seconds, _, _ in results]
    seconds, _, made = results[times.index(statistics.median_low(times))]
    host = max(host for _, host, _ in results)
    sizes = os.path.getsize(events), image.stat().st_size
    bound = 1.3 * sum(sizes) + 1e9
    stages = made["Seconds"] | {"start, sync and exit": seconds - sum(made["Seconds"].values())}
    reading, writing = time_plain_copy(events, sizes[1])
    print(
        f"  whole process: {seconds:.2f} s ({min(times):.2f} to {max(times):.2f}), on {made['Device']}"
    )
    print("  " + ", ".join(f"{stage} {value:.3f}" for stage, value in stages.items()))
    print(
        f"  to read {sizes[0] / 1e9:.2f} GB: {reading:.2f} s; to write {sizes[1] / 1e9:.2f} GB: {writing:.2f} s"
    )
    print(
        f"  card {made['PeakMemoryMB'] / 1e3:.2f} GB; host {host / 1e9:.2f} GB (limit {bound / 1e9:.2f})"
    )
    if host > bound:
        raise ValueError("too much host memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--runs", type=int, default=3, help="after the one that is checked")
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_intermixed_args()
    if set(arguments.studies) - set(STUDIES) or arguments.runs < 1:
        parser.error(f"name studies among {', '.join(STUDIES)}, and at least one run")
    build = arguments.build.resolve()
    os.environ["PATH"] = f"{build}:{build}/tests/bench:{os.environ['PATH']}"
    sys.stdout.reconfigure(line_buffering=True)
    failures = 0
    for name in arguments.studies or STUDIES:
        print(name)
        try:
            measure(name, arguments.device, arguments.runs)
        except ValueError as failure:
            print(f"  FAILED: {failure}")
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
