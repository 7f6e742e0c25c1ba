"""Finds a scanner's crystals from the hits in them, since GATE's files hold no geometry.

A scanner is built by repeating volumes within volumes. The copies at one level may be turned about
the axis and moved along it; those at the other levels are only moved:

    centre = turn(angle[sector]) * (sum over the levels of offset[level][copy]) + z[sector]

Fitting this pools all the hits, and also places the crystals that had none.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from petrecon._errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_CRYSTALS = 1 << 22
_ROUNDING_MM = 2e-3  # of positions that were stored as floats
_WIDEST_CRYSTAL_MM = 10
_CURE = "give the crystals' centres with --crystals"


@dataclass(frozen=True)
class Hits:
    """Those of each crystal that had any."""

    ids: Integers
    """[crystal][level]"""
    counts: Floats
    mean_mm: Floats
    scatter_mm2: Floats
    """[crystal][3][3]: the sum of the outer products of the hits' offsets from their mean."""


@dataclass
class _Fit:
    sectors: int | None  # the level that turns
    angle_rad: Floats
    z_mm: Floats
    offsets_mm: dict[int, Floats]

    def sector_of(self, ids: Integers) -> Integers:
        return np.zeros(len(ids), np.int64) if self.sectors is None else ids[:, self.sectors]

    def local_mm(self, ids: Integers) -> Floats:
        total = np.zeros((len(ids), 3))
        for level, offsets_mm in self.offsets_mm.items():
            total += offsets_mm[ids[:, level]]
        return total

    def centres_mm(self, ids: Integers) -> Floats:
        sector = self.sector_of(ids)
        centres_mm = _turn(self.local_mm(ids), self.angle_rad[sector])
        centres_mm[:, 2] += self.z_mm[sector]
        return centres_mm

    def misfit_mm2(self, hits: Hits) -> float:
        return float(hits.counts @ ((self.centres_mm(hits.ids) - hits.mean_mm) ** 2).sum(axis=1))


def _turn(points: Floats, angle_rad: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.stack([cos * x - sin * y, sin * x + cos * y, z], axis=-1)


def _totals(copy: Integers, values: Floats) -> Floats:
    return np.asarray(np.bincount(copy, values), np.float64)


def _means(copy: Integers, weights: Floats, values: Floats) -> Floats:
    """Of each column, for each copy; 0 for a copy without hits."""
    sums = np.stack([_totals(copy, weights * column) for column in values.T], axis=1)
    means: Floats = sums / np.maximum(_totals(copy, weights), 1)[:, None]
    return means


def _design(size: int, fast: int, middle: int) -> Floats:
    copy = np.arange(size)
    digits = [np.ones(size), copy % fast, copy // fast % middle, copy // (fast * middle)]
    return np.stack(digits, axis=1)


def _divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]


def _on_grid(values: Floats, weights: Floats, variance: float, floor: float) -> Floats | None:
    """The values of the regular grid of copies that fits them, if one does within their noise."""
    size, root = len(values), np.sqrt(weights)[:, None]
    best, least = None, math.inf
    for fast in _divisors(size):
        for middle in _divisors(size // fast):
            design = _design(size, fast, middle)
            solution, _, rank, _ = np.linalg.lstsq(design * root, values * root, rcond=None)
            fitted = design @ solution
            # Each parameter must earn its place, and be fixed by the copies that had hits.
            misfit = (((fitted - values) * root) ** 2).sum() + 4 * rank * variance
            if misfit < least and rank == np.linalg.matrix_rank(design):
                best, least = fitted, misfit
    allowed = (2 * np.count_nonzero(weights) + 24) * variance + weights.sum() * floor**2
    return best if least <= allowed else None


def _fit_offsets(fit: _Fit, hits: Hits, variance_mm2: float | None) -> dict[int, bool]:
    """With a variance, it puts levels on their grids. Says which of them have one."""
    sector = fit.sector_of(hits.ids)
    rest_mm = _turn(hits.mean_mm, -fit.angle_rad[sector]) - fit.local_mm(hits.ids)
    rest_mm[:, 2] -= fit.z_mm[sector]
    regular = {}
    for level, old_mm in fit.offsets_mm.items():
        copy = hits.ids[:, level]
        new_mm = old_mm + _means(copy, hits.counts, rest_mm)
        if variance_mm2 is not None:
            grid_mm = _on_grid(new_mm, _totals(copy, hits.counts), variance_mm2, _ROUNDING_MM)
            regular[level] = grid_mm is not None
            new_mm = new_mm if grid_mm is None else grid_mm
        rest_mm -= (new_mm - old_mm)[copy]
        fit.offsets_mm[level] = new_mm
    return regular


def _fit_sectors(fit: _Fit, hits: Hits) -> None:
    (x, y, z), (u, v, w) = fit.local_mm(hits.ids).T, hits.mean_mm.T
    columns = np.stack([x * v - y * u, x * u + y * v, w - z], axis=1)
    sine, cosine, fit.z_mm = _means(fit.sector_of(hits.ids), hits.counts, columns).T
    fit.angle_rad = np.arctan2(sine, cosine)


def _iterate(fit: _Fit, hits: Hits, rounds: int) -> float:
    misfit_mm2 = math.inf
    for _ in range(rounds):
        _fit_offsets(fit, hits, None)
        if fit.sectors is not None:
            _fit_sectors(fit, hits)
        last_mm2, misfit_mm2 = misfit_mm2, fit.misfit_mm2(hits)
        if misfit_mm2 > last_mm2 * (1 - 1e-7):
            break
    return misfit_mm2


def _start(hits: Hits, sectors: int | None) -> _Fit:
    sizes = hits.ids.max(axis=0) + 1
    offsets_mm = {
        level: np.zeros((size, 3)) for level, size in enumerate(sizes) if level != sectors
    }
    if sectors is None:
        return _Fit(None, np.zeros(1), np.zeros(1), offsets_mm)
    x, y, _ = _means(hits.ids[:, sectors], hits.counts, hits.mean_mm).T
    return _Fit(sectors, np.arctan2(y, x), np.zeros(len(x)), offsets_mm)


def _even_out_sectors(fit: _Fit, hits: Hits, variance_mm2: float) -> bool:
    """Makes their angles and heights even if they are so within the noise, and says whether."""
    weights = _totals(fit.sector_of(hits.ids), hits.counts)
    seen = np.flatnonzero(weights)
    radius_mm = max(1.0, float(np.hypot(*hits.mean_mm[:, :2].T).mean()))
    arc_mm = np.zeros(len(weights))
    arc_mm[seen] = np.unwrap(fit.angle_rad[seen]) * radius_mm
    arcs, heights = (
        _on_grid(values[:, None], weights, variance_mm2, _ROUNDING_MM)
        for values in (arc_mm, fit.z_mm)
    )
    if arcs is not None:
        fit.angle_rad = arcs[:, 0] / radius_mm
    if heights is not None:
        fit.z_mm = heights[:, 0]
    return arcs is not None and heights is not None


def _spread_mm2(fit: _Fit, hits: Hits) -> Floats:
    """The variances of the hits within a crystal along its own axes, the least first."""
    angle_rad = -fit.angle_rad[fit.sector_of(hits.ids)][:, None]
    turned = _turn(_turn(hits.scatter_mm2, angle_rad).transpose(0, 2, 1), angle_rad)
    variances = np.linalg.eigvalsh(turned.sum(axis=0) / (hits.counts - 1).sum())
    return np.maximum(variances, 0, dtype=np.float64)


def _check(fit: _Fit, hits: Hits, spread_mm2: Floats) -> None:
    width_mm = math.sqrt(12 * spread_mm2[1])
    if width_mm > _WIDEST_CRYSTAL_MM:
        raise InputError(
            f"the hits of one volume id spread over {width_mm:.0f} mm, so the ids are not those of "
            f"single crystals at rest; {_CURE}"
        )
    # Chance alone leaves each crystal's mean one such variance from its place.
    allowed_mm2 = 1.5 * spread_mm2.sum() * (len(hits.ids) + 20) + hits.counts.sum() * 0.05**2
    if fit.misfit_mm2(hits) > allowed_mm2:
        off_mm = math.sqrt(fit.misfit_mm2(hits) / hits.counts.sum())
        raise InputError(
            f"the crystals are not repeated about the z axis in a regular way: the best fit misses "
            f"their hits by {off_mm:.1f} mm; {_CURE}"
        )


def fit_crystals(hits: Hits) -> tuple[Floats, Integers]:
    """The centres of all crystals, and the row among them of each that had hits."""
    if (hits.counts - 1).sum() < 30:
        raise InputError(f"{hits.counts.sum():.0f} hits are too few to show the scanner; {_CURE}")
    ids = hits.ids - hits.ids.min(axis=0)
    sizes = [int(size) for size in ids.max(axis=0) + 1] + [1]
    if math.prod(sizes) > MAX_CRYSTALS:
        raise InputError(f"the volume ids allow for over {MAX_CRYSTALS} crystals; {_CURE}")
    # The added level has one copy, and takes the place of a sector that holds one crystal.
    hits = Hits(np.pad(ids, ((0, 0), (0, 1))), hits.counts, hits.mean_mm, hits.scatter_mm2)

    levels = [level for level, size in enumerate(sizes) if size > 1]
    fits = [_start(hits, sectors) for sectors in (None, *levels)]
    fit = min(fits, key=lambda candidate: _iterate(candidate, hits, 8))
    _iterate(fit, hits, 300)
    spread_mm2 = _spread_mm2(fit, hits)
    _check(fit, hits, spread_mm2)

    regular = {}
    if fit.sectors is not None:
        regular[fit.sectors] = _even_out_sectors(fit, hits, spread_mm2[1])
    regular.update(_fit_offsets(fit, hits, spread_mm2.sum()))
    _check(fit, hits, spread_mm2)
    for level, size in enumerate(sizes):
        if not regular[level] and len(np.unique(hits.ids[:, level])) < size:
            raise InputError(f"some detectors have no hits, and no grid shows their place; {_CURE}")

    every_id = np.indices(sizes).reshape(len(sizes), -1).T
    # A whole sector without a hit is dead or missing, and must not add to the sensitivity.
    is_live = np.isin(fit.sector_of(every_id), fit.sector_of(hits.ids))
    rows = (np.cumsum(is_live) - 1)[np.ravel_multi_index(tuple(hits.ids.T), sizes)]
    return fit.centres_mm(every_id[is_live]), rows
