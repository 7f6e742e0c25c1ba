"""From GATE's coincidences to events.npy, a table of crystals and a config for them."""

from __future__ import annotations

import math
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from petrecon._errors import InputError
from petrecon.convert.crystals import FittedCrystals, GivenCrystals
from petrecon.convert.gate_trees import CHUNK_EVENTS, Tree, find_trees
from petrecon.convert.lattice import Floats
from petrecon.convert.timing import MM_PER_PS, TofBins, choose_bins, measure_fwhm_ps

_FILES = ("crystals.npy", "events.npy", "reconstruct.cfg")
_LONGEST_SCAN_MS = 1e9


@dataclass(frozen=True)
class _Events:
    """The prompts, and after them the delayeds."""

    prompts: int
    crystals: NDArray[np.int32]
    """[2][event]"""
    delay_ps: NDArray[np.float32]
    time_ms: Floats
    source_mm: Floats
    """Of the first prompts, as far as the files say."""


def _log(text: str) -> None:
    print(text, file=sys.stderr)


def _read(
    prompts: list[Tree], delayeds: list[Tree], finder: FittedCrystals | GivenCrystals
) -> _Events:
    prompt_count = sum(tree.entries for tree in prompts)
    count = prompt_count + sum(tree.entries for tree in delayeds)
    sampled = min(prompt_count, CHUNK_EVENTS)
    events = _Events(
        prompt_count,
        np.empty((2, count), np.int32),
        np.empty(count, np.float32),
        np.empty(count),
        np.full((sampled, 3), np.nan),
    )
    poses: dict[str, float] = {}
    done = 0
    for tree in prompts + delayeds:
        kind = "prompts" if tree in prompts else "delayeds"
        _log(f'{tree.path}: {tree.entries} {kind} in "{tree.name}"')
        for chunk in tree.chunks(isinstance(finder, FittedCrystals), poses):
            rows = slice(done, done + len(chunk.time_ms))
            events.crystals[:, rows] = finder.number(chunk)
            events.delay_ps[rows] = chunk.delay_ps
            events.time_ms[rows] = chunk.time_ms
            if chunk.source_mm is not None and done < sampled:
                events.source_mm[rows] = chunk.source_mm[: sampled - done]
            done = rows.stop
    return events


def _choose_tof(events: _Events, table_mm: Floats, fwhm_ps: float | None) -> TofBins | None:
    if fwhm_ps is None:
        sample = slice(len(events.source_mm))
        ends_mm = table_mm[events.crystals[:, sample]]
        fwhm_ps = measure_fwhm_ps(ends_mm, events.source_mm, events.delay_ps[sample].astype(float))
        _log(
            f"time of flight: {fwhm_ps:g} ps FWHM, measured against the decays' positions"
            if fwhm_ps
            else "time of flight: left out, since too few events give their decay's position; "
            "--tof-fwhm-ps states the resolution"
        )
    if not fwhm_ps:
        return None
    # Randoms fill the coincidence window. Without them it is only known to hold the trues.
    window_ps = max(fwhm_ps, float(np.abs(events.delay_ps[: events.prompts]).max()))
    delayed_ps = np.abs(events.delay_ps[events.prompts :])
    if len(delayed_ps) > 1:
        return choose_bins(fwhm_ps, max(window_ps, float(np.ptp(delayed_ps))))
    radius_mm = np.hypot(*table_mm[:, :2].T).max()
    return choose_bins(fwhm_ps, max(window_ps, radius_mm / MM_PER_PS + 2 * fwhm_ps))


def _coincidence_rule(events: _Events, table_mm: Floats) -> str:
    """The extremes of the events stand for the sorter's rule, which the files do not state.

    If the sorter would have taken further pairs, these had no counts, and hardly any are expected.
    """
    least_mm, longest_mm = math.inf, 0.0
    for start in range(0, len(events.time_ms), CHUNK_EVENTS):
        first_mm, second_mm = table_mm[events.crystals[:, start : start + CHUNK_EVENTS]]
        x_mm, y_mm, z_mm = (first_mm - second_mm).T
        least_mm = min(least_mm, np.hypot(x_mm, y_mm).min())
        longest_mm = max(longest_mm, np.abs(z_mm).max())
    rule = f"min_distance_mm = {max(0, math.floor(least_mm - 0.01))};"
    axial_mm = math.ceil(10 * (longest_mm + 0.01)) / 10
    return f"{rule} max_axial_mm = {axial_mm};" if axial_mm < np.ptp(table_mm[:, 2]) else rule


def _write_events(path: Path, events: _Events, tof: TofBins | None, start_ms: int) -> None:
    count = len(events.time_ms)
    columns = 4 if count == events.prompts else 5
    with path.open("wb") as file:
        header = {"descr": "<i4", "fortran_order": False, "shape": (count, columns)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, count, CHUNK_EVENTS):
            rows = np.arange(start, min(count, start + CHUNK_EVENTS))
            is_delayed = rows >= events.prompts
            bins = tof.of(events.delay_ps[rows].astype(float)) if tof else 0
            time_ms = np.floor(events.time_ms[rows]) - start_ms
            table = [*events.crystals[:, rows], bins * ~is_delayed, time_ms, is_delayed]
            file.write(np.stack(table[:columns], axis=1).astype("<i4").tobytes())


def _config(coincidence: str, tof: TofBins | None, duration_s: float) -> str:
    of_tof = f"fwhm_ps = {tof.fwhm_ps:g}; bin_ps = {tof.bin_ps}; bins = {tof.count};" if tof else ""
    return f"""\
# A scan that GATE simulated. Its point (x, y, z) is at (-x, -y, z) in the image's RAS coordinates.
# The activity is relative. For attenuation, add data.mu_map.

# No pair of crystals outside this rule had an event.
scanner = {{ crystals = "crystals.npy";
            coincidence = {{ {coincidence} }}; }};
tof     = {{ {of_tof or "bins = 0;"} }};
data    = {{ prompts = "events.npy"; duration_s = {duration_s}; }};
output  = {{ image = "image.nii"; }};
"""


def _check_folder(folder: Path, force: bool) -> None:
    if folder.suffix == ".root" or (folder.exists() and not folder.is_dir()):
        raise InputError(f"{folder} is no folder; name the folder to write after the inputs")
    for name in _FILES:
        if (folder / name).exists() and not force:
            raise InputError(f"{folder / name} exists; name another folder, or add --force")


def _publish(scratch: Path, folder: Path) -> None:
    """The config goes first and comes last, so it never names the files of another conversion."""
    (folder / _FILES[-1]).unlink(missing_ok=True)
    for name in _FILES:
        with (scratch / name).open("rb") as file:
            os.fsync(file.fileno())
        (scratch / name).replace(folder / name)


def convert(
    inputs: Sequence[Path],
    folder: Path,
    *,
    prompts: str | None = None,
    delayeds: str | None = None,
    tof_fwhm_ps: float | None = None,
    crystals: Path | None = None,
    force: bool = False,
) -> Path:
    """Does what `petrecon-convert gate` does, and returns the path of the config."""
    _check_folder(folder, force)
    finder = GivenCrystals(crystals) if crystals else FittedCrystals()
    events = _read(*find_trees(inputs, prompts, delayeds), finder)
    try:
        table_mm, rows = finder.finish()
    except InputError as error:
        raise InputError(f"{inputs[0]}: {error}") from None
    for side in events.crystals:
        side[:] = rows.astype(np.int32)[side]
    _log(f"scanner: {len(table_mm)} crystals")

    tof = _choose_tof(events, table_mm, tof_fwhm_ps)
    start_ms = math.floor(events.time_ms.min())
    duration_ms = math.floor(events.time_ms.max()) + 1 - start_ms
    if duration_ms > _LONGEST_SCAN_MS:
        raise InputError(f"{inputs[0]}: the events span over {_LONGEST_SCAN_MS / 1e3:.0f} s")
    config = _config(_coincidence_rule(events, table_mm), tof, duration_ms / 1e3)

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".petrecon-convert-", dir=folder) as name:
        scratch = Path(name)
        # GATE's frame is right-handed and ours left-handed.
        np.save(scratch / "crystals.npy", (table_mm * [1, 1, -1]).round(4))
        _write_events(scratch / "events.npy", events, tof, start_ms)
        (scratch / "reconstruct.cfg").write_text(config, encoding="utf-8")
        _publish(scratch, folder)
    return folder / "reconstruct.cfg"
