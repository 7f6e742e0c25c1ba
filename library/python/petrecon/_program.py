"""`run` and `simulate`. They start the program, so their files and bits are its own."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from petrecon._binding import find_target
from petrecon._command import native_file
from petrecon._config import Config, Overrides, Request, make_request
from petrecon._errors import Error, error_of_status


@dataclass(frozen=True, eq=False)
class Result:
    """What `run` made."""

    image: NDArray[np.float32] = field(repr=False)
    """Indexed as the NIfTI file is: [i, j, k], and [i, j, k, frame] if there are several."""
    affine: NDArray[np.float64] = field(repr=False)
    """From (i, j, k, 1) to RAS in mm."""
    sidecar: dict[str, Any] = field(repr=False)
    diagnostics: list[dict[str, str]]
    """Warnings and notes, each with its "Id", "Level", "Key" and "Text"."""
    path: Path | None
    """Of the image; None if the config named none."""


def _relay(lines: Iterable[str], error: list[str]) -> None:
    """Shows the log through sys.stderr, which a notebook displays, up to the error."""
    for line in lines:
        if error or line.startswith("error: "):
            error.append(line)
        else:
            print(line, end="", file=sys.stderr, flush=True)


def _start(command: str, request: Request, options: list[str]) -> subprocess.Popen[str]:
    arguments = [str(native_file("petrecon")), command, *options]
    arguments += [f"--set={override}" for override in request.overrides]
    arguments += ["--", "-" if request.path is None else request.path]
    # Under mpirun or srun it is the Python process that has a rank.
    ranks = ("OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
    environment = {name: value for name, value in os.environ.items() if name not in ranks}
    with tempfile.TemporaryFile() as text:
        text.write(os.fsencode(request.text or ""))
        text.seek(0)
        return subprocess.Popen(
            arguments,
            stdin=text,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=environment,
            encoding="utf-8",
            errors="replace",
        )


def _execute(command: str, request: Request, device: str, force: bool, quiet: bool) -> None:
    options = [f"--device={device}"] + ["--force"] * bool(force) + ["--quiet"] * bool(quiet)
    error: list[str] = []
    with _start(command, request, options) as process:
        assert process.stderr is not None
        try:
            _relay(process.stderr, error)
        except BaseException:
            # The program saves its checkpoint first. Another Ctrl-C ends it at once.
            process.send_signal(signal.SIGINT)
            try:
                _relay(process.stderr, error)
            finally:
                process.kill()
                process.wait()
            raise
    if process.returncode < 0:
        raise Error(f"petrecon was ended by signal {-process.returncode}")
    if process.returncode > 0:
        message = "".join(error).removeprefix("error: ").strip()
        raise error_of_status(
            process.returncode, message or f"petrecon ended with status {process.returncode}"
        )


def _read_result(path: Path, is_kept: bool) -> Result:
    import nibabel  # slow to import, and not needed for a model

    # Given only a name, nibabel would change the case of an ending such as ".Nii".
    files = {"image": nibabel.FileHolder(str(path))}
    volume = nibabel.Nifti1Image.from_file_map(files, mmap=False)  # type: ignore[no-untyped-call]
    sidecar_path = path.with_name(re.sub(r"\.nii(\.gz)?$", ".json", path.name, flags=re.I))
    sidecar = json.loads(sidecar_path.read_text(encoding="utf-8"))
    return Result(
        np.asarray(volume.dataobj, dtype=np.float32),
        np.asarray(volume.affine),
        sidecar,
        sidecar["petrecon"]["Diagnostics"],
        path if is_kept else None,
    )


def run(
    config: Config,
    overrides: Overrides | None = None,
    *,
    device: str = "auto",
    force: bool = False,
    quiet: bool = False,
) -> Result:
    """Reconstructs as `petrecon run` does, and returns the image.

    `config` is the path of a config, or a dict of its keys. `overrides` maps dotted keys to values,
    as --set does. The other arguments are the command's options. Without `output.image`, no file
    is left behind.
    """
    request = make_request(config, overrides)
    with tempfile.TemporaryDirectory(prefix="petrecon-") as folder:
        fallback = Path(folder).resolve() / "image.nii"
        path = Path(find_target(request, simulates=False, fallback_image=str(fallback)))
        if path == fallback:
            request.overrides.append(f"output.image={fallback}")
        _execute("run", request, device, force, quiet)
        return _read_result(path, is_kept=path != fallback)


def simulate(
    config: Config,
    overrides: Overrides | None = None,
    *,
    device: str = "auto",
    force: bool = False,
    quiet: bool = False,
) -> Path:
    """Makes a scan as `petrecon simulate` does, and returns the path of the config for it."""
    request = make_request(config, overrides)
    folder = Path(find_target(request, simulates=True))
    _execute("simulate", request, device, force, quiet)
    return folder / "reconstruct.cfg"
