"""Gives each hit its crystal: by its volume id, or by the nearest row of the user's table."""

from __future__ import annotations

import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from petrecon._errors import InputError
from petrecon.convert.gate_trees import Chunk, Volume
from petrecon.convert.lattice import MAX_CRYSTALS, Floats, Hits, Integers, fit_crystals

_FARTHEST_HIT_MM = 20  # from the centre of the longest crystals in use


class FittedCrystals:
    """Numbers the volumes as they come, and sums their hits."""

    def __init__(self) -> None:
        self._numbers: dict[Volume, int] = {}
        self._moments = np.zeros((0, 4, 4))  # of (x, y, z, 1)

    def number(self, chunk: Chunk) -> Integers:
        """Those of the chunk's hits, [2][event]."""
        assert chunk.volumes is not None and chunk.volume_of_hit is not None
        known = self._numbers
        numbers = np.array([known.setdefault(volume, len(known)) for volume in chunk.volumes])
        of_hit: Integers = numbers[chunk.volume_of_hit]
        if len(known) > MAX_CRYSTALS:
            raise InputError(f"there are over {MAX_CRYSTALS} volume ids, the limit for crystals")
        columns = [*chunk.hits_mm.reshape(-1, 3).T, np.ones(of_hit.size)]
        self._moments = np.pad(
            self._moments, ((0, len(known) - len(self._moments)), (0, 0), (0, 0))
        )
        for a, b in zip(*np.triu_indices(4)):
            self._moments[:, a, b] += np.bincount(of_hit.flat, columns[a] * columns[b], len(known))
            self._moments[:, b, a] = self._moments[:, a, b]
        return of_hit

    def finish(self) -> tuple[Floats, Integers]:
        """The table in GATE's coordinates, and the row of each number."""
        kinds: dict[tuple[str, int], list[int]] = {}
        for (name, ids), number in self._numbers.items():
            kinds.setdefault((name, len(ids)), []).append(number)
        all_ids = [ids for _, ids in self._numbers]
        tables: list[Floats] = []
        rows = np.zeros(len(all_ids), np.int64)
        for _, numbers in sorted(kinds.items()):
            moments = self._moments[numbers]
            counts, sums_mm = moments[:, 3, 3], moments[:, :3, 3]
            mean_mm = sums_mm / counts[:, None]
            scatter_mm2 = moments[:, :3, :3] - sums_mm[:, :, None] * mean_mm[:, None, :]
            hits = Hits(np.array([all_ids[n] for n in numbers]), counts, mean_mm, scatter_mm2)
            table_mm, own_rows = fit_crystals(hits)
            rows[numbers] = own_rows + sum(map(len, tables))
            tables.append(table_mm)
        return np.concatenate(tables), rows


def _read_table(path: Path) -> Floats:
    try:
        if path.suffix == ".npy":
            table = np.load(path).astype(np.float64)
        else:
            lines = re.sub("[,;]", " ", path.read_text(encoding="utf-8-sig")).splitlines()
            table = np.loadtxt([line for line in lines if not re.match(r"\W*[a-zA-Z]", line)])
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"--crystals: cannot read {path}: {error}") from error
    if table.ndim != 2 or table.shape[1] != 3 or not np.isfinite(table).all():
        raise InputError(f"--crystals: {path} needs a row of x, y and z in mm for each crystal")
    return np.asarray(table)


class GivenCrystals:
    def __init__(self, path: Path) -> None:
        if not find_spec("scipy"):
            raise InputError("--crystals needs SciPy; run: pip install scipy")
        from scipy.spatial import KDTree

        self._path = path
        self._table_mm = _read_table(path)
        self._tree = KDTree(self._table_mm)

    def number(self, chunk: Chunk) -> Integers:
        distance_mm, rows = self._tree.query(chunk.hits_mm)
        if distance_mm.max() > _FARTHEST_HIT_MM:
            raise InputError(
                f"--crystals: a hit is {distance_mm.max():.0f} mm from the nearest row of "
                f"{self._path}; it must list every crystal, in mm and in GATE's coordinates"
            )
        return np.asarray(rows)

    def finish(self) -> tuple[Floats, Integers]:
        return self._table_mm, np.arange(len(self._table_mm))
