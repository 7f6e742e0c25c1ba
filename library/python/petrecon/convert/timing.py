"""Chooses the TOF bins. GATE's files do not say how their times were blurred."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from petrecon.convert.lattice import Floats

MM_PER_PS = 0.299792458 / 2  # of the offset along a line
_FEWEST_TRUES = 200
_FINEST_PS = 10
_BINS_PER_FWHM = 4
_MOST_BINS = 4095


@dataclass(frozen=True)
class TofBins:
    fwhm_ps: float
    bin_ps: float
    count: int

    def of(self, delay_ps: Floats) -> Floats:
        half = self.count // 2
        return np.clip(np.rint(delay_ps / self.bin_ps), -half, half)


def measure_fwhm_ps(ends_mm: Floats, source_mm: Floats, delay_ps: Floats) -> float | None:
    """From the events whose line passes near their decay; None if there are too few.

    It includes what the crystals' length adds, as the resolution of a real scanner does.
    """
    first_mm, second_mm = (np.linalg.norm(end_mm - source_mm, axis=1) for end_mm in ends_mm)
    length_mm = np.linalg.norm(ends_mm[1] - ends_mm[0], axis=1)
    is_straight = first_mm + second_mm < 1.005 * length_mm
    errors_ps = (delay_ps - (second_mm - first_mm) / 2 / MM_PER_PS)[is_straight]
    if len(errors_ps) < _FEWEST_TRUES:
        return None
    sigma_ps = np.median(np.abs(errors_ps)) / 0.6745
    return max(_FINEST_PS, round(2.3548 * float(sigma_ps)))


def choose_bins(fwhm_ps: float, window_ps: float) -> TofBins:
    """Bins that reach exactly from -window to window, since the randoms are shared among them."""
    count = min(_MOST_BINS, 2 * math.ceil(window_ps / fwhm_ps * _BINS_PER_FWHM) + 1)
    return TofBins(fwhm_ps, float(f"{2 * window_ps / count:.5g}"), count)
