#!/usr/bin/env python3
"""Measures the figures of docs/motion.md on the scans of moving_brain.py.

    motion.py BUILD_FOLDER [--device cpu --prompts 3e6 --coarse] STUDY:MOTION...

PETRECON_TEST_DATA names the folder that holds mni152-brain. The scans, and the images of the still
ones, are made once in the working folder. The study `hour` is timed, and not judged.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from moving_brain import (
    COARSE,
    HEAD_MM,
    MMR,
    TICKS,
    Scan,
    make_events,
    pose_table,
    read_nifti,
    rotations,
    tissues,
    voxel_places,
    write_poses,
    write_study,
)

HOUR_FRAMES = "4x15,2x30,3x60,2x120,2x180,5x300,2x600"
# For each study: its scan, and its frames.
STUDIES = {
    "tof": (Scan(), None),
    "feet-first": (Scan(feet_first=True, offset_mm=(20, 150, -400), clock_s=90), None),
    "mmr": (Scan(MMR, has_background=True), None),
    "reversing": (Scan(reverses=True), "6x99.99"),
    "ball": (Scan(reverses=True, is_round=True), None),
    "hour": (Scan(seconds=3600), HOUR_FRAMES),
    "hour-mmr": (Scan(MMR, seconds=3600, has_background=True), HOUR_FRAMES),
}
LATE = (np.arange(TICKS)[:, None] + 0.5) / TICKS
FAR = np.array([8, -6, 10, 10, -7, 9])


def steps(onsets, poses):
    return np.array([[0] * 6, *poses])[np.searchsorted(onsets, LATE[:, 0])]


def sway(cycles):
    return FAR / 2 * np.sin(2 * np.pi * LATE * cycles * np.array([1, 0.7, 0.8, 1, 0.6, 0.9]))


def wander():
    path = np.cumsum(np.random.default_rng(1).normal(0, 0.06, (TICKS, 6)), axis=0)
    return path - path[0]


# In mm and degrees about the middle of the head.
MOTIONS = {
    "still": 0 * LATE * FAR,
    "steps": steps(
        [0.17, 0.36, 0.52, 0.71, 0.88],
        [
            [3, 0, -4, 4, 0, 2],
            FAR,
            [0, 4, 2, 2, 3, 0],
            [-9, 7, -6, -8, 10, -10],
            [-2, 0, 3, 0, 4, -3],
        ],
    ),
    "fidgets": steps(np.arange(1, 25) / 25.3, np.random.default_rng(2).uniform(-4, 4, (24, 6))),
    "nods": steps([0.2, 0.25, 0.5, 0.52, 0.8, 0.81], [[0, 3, 4, 6, 0, 0], [0] * 6] * 3),
    "ends": steps([0.012, 0.99], [FAR / 2, FAR * [1, 1, 0, 0, 0, 1]]),
    "drift": LATE * FAR,
    "creep": LATE * FAR / 12,
    "sway": sway(4),
    "wander": wander(),
}


def pose_errors_mm(scan, motion, path):
    """For each tick, the largest on a sphere of 70 mm about the middle of the head."""
    ways = np.random.default_rng(0).normal(size=(3, 300))
    points = (HEAD_MM + scan.offset_mm)[:, None] + 70 * ways / np.linalg.norm(ways, axis=0)
    true, found = pose_table(scan, motion), np.loadtxt(path, skiprows=1, ndmin=2)
    found = found[np.searchsorted(found[:, 0], true[:, 0] + scan.seconds / TICKS / 2) - 1]
    moved = [rotations(rows[:, 4:7]) @ points + rows[:, 1:4, None] for rows in (true, found)]
    return np.linalg.norm(moved[0] - moved[1], axis=1).max(axis=1)


class Study:
    def __init__(self, name, arguments):
        self.scan, self.frames = STUDIES[name]
        if arguments.coarse:
            has_tof = self.scan.scanner.has_tof
            self.scan = replace(self.scan, scanner=replace(COARSE, has_tof=has_tof))
        self.arguments, self.data = arguments, os.environ["PETRECON_TEST_DATA"]
        self.folder = Path(f"{name}-{arguments.prompts / 1e6:g}M{'-coarse' * arguments.coarse}")
        self.folder.mkdir(exist_ok=True)
        write_study(self.folder, self.scan, 4 if arguments.coarse else 2)

    def events(self, motion, seed):
        path = self.folder / f"{motion}{seed}.npy"
        if not path.exists():
            xp = importlib.import_module("numpy" if self.arguments.device == "cpu" else "cupy")
            write_poses(self.folder / f"{motion}.tsv", pose_table(self.scan, MOTIONS[motion]))
            with np.errstate(divide="ignore", invalid="ignore"):
                events = make_events(
                    xp, self.data, self.scan, MOTIONS[motion], self.arguments.prompts, seed
                )
            np.save(path, events)
        return path

    def run(self, motion, seed, rigid, *settings):
        """Returns the image's path. Only an image without motion correction is used again."""
        image = self.folder / f"out/{motion}{seed}-{Path(rigid).stem}.nii"
        if rigid == "none" and image.exists():
            return image
        settings = [f"data.prompts={self.events(motion, seed)}", f"output.image={image}", *settings]
        settings += [f"motion.rigid={rigid}", *self.arguments.set]
        if self.frames:
            settings.append(f"frames.durations_s={self.frames}")
        command = [self.arguments.build / "petrecon", "run", self.folder / "scan.cfg", "--force"]
        command += ["--quiet", "--device", self.arguments.device]
        command += [word for setting in settings for word in ("--set", setting)]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        for line in done.stderr.splitlines():
            if "[bids-incomplete]" not in line:
                print(f"  {line}")
        done.check_returncode()
        return image

    def judge_image(self, motion, rigid, limit):
        """Its distance from two still scans over that between them, its total, and grey matter."""
        solver = ("recon.iterations=1", "recon.subsets=16") if self.arguments.coarse else ()
        paths = [self.run("still", seed, "none", *solver) for seed in (1, 2)]
        paths.append(self.run(motion, 3, rigid, *solver))
        images, (affine, *_) = zip(*map(read_nifti, paths), strict=True)
        grey, white, places = tissues(self.data, self.scan.is_round)
        index = (voxel_places(images[0].shape, affine) - self.scan.offset_mm - places[0, 0, 0]) / 2
        index = tuple(np.clip(np.rint(index).astype(int), 0, np.array(grey.shape) - 1).T)
        grey, white = grey[index].T, white[index].T
        first, second, own = (image[grey + white > 0.5] for image in images)
        ratio = (
            np.linalg.norm([own - first, own - second]) / np.linalg.norm(first - second) / 2**0.5
        )
        total = 2 * images[2].sum() / (images[0] + images[1]).sum() - 1
        first, second, own = (image[grey > 0.6].mean(axis=0) for image in images)
        curve = np.max(abs(2 * own / (first + second) - 1))
        print(
            f"  {Path(rigid).name}: image {ratio:.2f}, total {total:+.2%}, grey matter {curve:.2%}"
        )
        return ratio <= limit and abs(total) <= 0.02 and curve <= 0.03

    def judge_poses(self, motion):
        path = self.folder / f"out/{motion}3-estimate_motion.tsv"
        errors = np.percentile(pose_errors_mm(self.scan, MOTIONS[motion], path), [50, 95, 99, 100])
        print("  poses: median {:.2f}, 95 % {:.2f}, 99 % {:.2f}, worst {:.2f} mm".format(*errors))
        return errors[1] <= (1 if motion == "still" else 1.5)

    def judge(self, motion):
        if self.arguments.only_poses:
            self.run(motion, 3, "estimate", "recon.iterations=1")
            return self.judge_poses(motion)
        self.judge_image(motion, "none", np.inf)
        given = self.judge_image(motion, str(self.folder / f"{motion}.tsv"), 1.25)
        return given & self.judge_image(motion, "estimate", 1.4) & self.judge_poses(motion)

    def time(self, motion):
        """On the default grid."""
        config = self.folder / "scan.cfg"
        text = config.read_text()
        config.write_text(text[: text.index("size")] + text[text.index("scanner_centre_mm") :])
        self.events(motion, 3)
        for rigid in ("none", "estimate"):
            (self.folder / f"out/{motion}3-{rigid}.nii").unlink(missing_ok=True)
            start = time.perf_counter()
            image = self.run(motion, 3, rigid)
            seconds = time.perf_counter() - start
            stages = json.loads(image.with_suffix(".json").read_text())["petrecon"]["Seconds"]
            print(
                f"  {rigid}: {seconds:.2f} s;", ", ".join(f"{k} {v:.2f}" for k, v in stages.items())
            )
        return self.judge_poses(motion)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "cases",
        nargs="+",
        help=f"one of {', '.join(STUDIES)}; a colon; one of {', '.join(MOTIONS)}",
    )
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--prompts", type=float, default=3e7, help="roughly")
    parser.add_argument("--coarse", action="store_true", help="wide crystals and voxels, for a CPU")
    parser.add_argument("--only-poses", action="store_true")
    parser.add_argument("--set", action="append", default=[], help="is passed to petrecon")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    failures = 0
    for case in arguments.cases:
        name, motion = case.split(":")
        print(case)
        study = Study(name, arguments)
        try:
            is_right = study.time(motion) if name.startswith("hour") else study.judge(motion)
        except subprocess.CalledProcessError:
            is_right = False
        if not is_right:
            print("  FAILED")
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
