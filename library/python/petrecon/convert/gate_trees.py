"""Finds the coincidences in GATE's ROOT files, and reads them under any of its spellings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import uproot
from numpy.typing import NDArray

from petrecon._errors import InputError

CHUNK_EVENTS = 1 << 20

# {n} is 1 or 2, and {a} an axis. GATE 9 comes first.
_PS_PER_UNIT_OF_TIME = {"time{n}": 1e12, "GlobalTime{n}": 1e3}
_POSITIONS = ("globalPos{a}{n}", "PostPosition{n}_{a}", "PostPosition_{a}{n}")
_SOURCES = ("sourcePos{a}{n}", "EventPosition{n}_{a}", "EventPosition_{a}{n}")
_DECAYS = ("eventID{n}", "EventID{n}")
_VOLUMES = ("PreStepUniqueVolumeID{n}", "PostStepUniqueVolumeID{n}")
_LEVELS = (
    *("gantry", "base", "sector", "rsector", "cassette", "module", "submodule", "block"),
    *("crystal", "layer", "level1", "level2", "level3", "level4", "level5"),
)
_MOTIONS = ("rotationAngle", "axialPos")

Volume = tuple[str, tuple[int, ...]]
"""A crystal's name, and its copy numbers from the outermost volume down."""


@dataclass(frozen=True)
class Chunk:
    """Some coincidences. An axis of length 2 is that of the two photons."""

    time_ms: NDArray[np.float64]
    delay_ps: NDArray[np.float64]
    """The second photon's time less the first's."""
    hits_mm: NDArray[np.float64]
    """[2][event][3]"""
    volumes: list[Volume] | None
    volume_of_hit: NDArray[np.int64] | None
    """[2][event], into `volumes`."""
    source_mm: NDArray[np.float64] | None
    """[event][3]; NaN for a random."""


def _spelt(pattern: str) -> list[str]:
    axes = "XYZ" if "{a}" in pattern else "-"
    return [pattern.format(n=n, a=a) for n in "12" for a in axes]


def _find(branches: set[str], patterns: Sequence[str]) -> str | None:
    return next((pattern for pattern in patterns if branches.issuperset(_spelt(pattern))), None)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """uproot meets a damaged file with errors of many types."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path} cannot be read as a ROOT file; is it cut short, or still being written? "
            f"uproot says: {cause}"
        ) from error


def _open(path: Path) -> Any:
    # An open file, so that uproot takes no part of the name for an address or a tree.
    return uproot.open(path.open("rb"), array_cache=None)


def _parse_volume(text: str) -> Volume:
    """Reads such as "crystal_rep_43-0_3_43"."""
    match = re.fullmatch(r"(?:(.*?)(?:_rep_\d+)?-)?(\d{1,7}(?:_\d{1,7})*)", text)
    if not match:
        raise InputError(f"the volume id {text[:80]!r} has no copy numbers; give --crystals")
    return match[1] or "", tuple(int(number) for number in match[2].split("_"))


class Tree:
    """A tree that holds pairs of photons."""

    def __init__(self, path: Path, name: str, tree: Any) -> None:
        branches = set(tree.keys())
        time = _find(branches, list(_PS_PER_UNIT_OF_TIME))
        position = _find(branches, _POSITIONS)
        if not time or not position:
            lacking = "positions (globalPos or PostPosition)" if time else "times"
            raise InputError(f'{path}: "{name}" lacks the {lacking}; have GATE write them')
        self.path, self.name = path, name
        self.entries = int(tree.num_entries)
        self._time, self._position = time, position
        self._source = _find(branches, _SOURCES)
        self._decay = _find(branches, _DECAYS)
        self._volume = _find(branches, _VOLUMES)
        self._levels = [f"{level}ID{{n}}" for level in _LEVELS if f"{level}ID2" in branches]
        self._motions = [motion for motion in _MOTIONS if motion in branches]
        self.holds_delayeds = "delay" in name.lower() or self._is_offset(tree)
        self.id_branches = [self._volume] if self._volume else self._levels
        head = self._read(tree, [time, position], 0, 10) if self.entries else {}
        self.beginning = b"".join(head[name].tobytes() for name in sorted(head))
        """Of its times and positions, by which a copy is known."""

    def _is_offset(self, tree: Any) -> bool:
        """A delayed window starts further from zero than it is long."""
        if self.entries < 10:
            return "delay" in self.path.name.lower()
        delay_ps = np.abs(self._delay_ps(self._read(tree, [self._time], 0, 10000)))
        return bool(delay_ps.min() > max(2000, np.ptp(delay_ps)))

    def _read(self, tree: Any, patterns: list[str], start: int, stop: int) -> dict[str, Any]:
        names = {name for pattern in patterns for name in _spelt(pattern)}
        stop = min(stop, self.entries)
        return {
            name: np.asarray(tree[name].array(entry_start=start, entry_stop=stop, library="np"))
            for name in names
        }

    def _delay_ps(self, columns: dict[str, Any]) -> NDArray[np.float64]:
        first, second = (columns[name].astype(np.float64) for name in _spelt(self._time))
        delay_ps: NDArray[np.float64] = (second - first) * _PS_PER_UNIT_OF_TIME[self._time]
        return delay_ps

    def _volumes(self, columns: dict[str, Any]) -> tuple[list[Volume], NDArray[np.int64]]:
        if self._volume:
            known: dict[str, int] = {}
            texts = [columns[name].tolist() for name in _spelt(self._volume)]
            index = [[known.setdefault(text, len(known)) for text in side] for side in texts]
            return [_parse_volume(text) for text in known], np.array(index)
        ids = [np.concatenate([columns[name] for name in _spelt(level)]) for level in self._levels]
        ids = [np.maximum(level, 0).astype(np.int64) for level in ids]  # -1 is an unused level
        sizes = [int(level.max()) + 1 for level in ids]
        keys, inverse = np.unique(np.ravel_multi_index(ids, sizes), return_inverse=True)
        rows = np.stack(np.unravel_index(keys, sizes), axis=1).tolist()
        return [("", tuple(row)) for row in rows], inverse.reshape(2, -1)

    def _chunk(self, columns: dict[str, Any], with_volumes: bool) -> Chunk:
        def points(pattern: str) -> NDArray[np.float64]:
            values = np.array([columns[name] for name in _spelt(pattern)], dtype=np.float64)
            return values.reshape(2, 3, -1).transpose(0, 2, 1)

        hits_mm, delay_ps = points(self._position), self._delay_ps(columns)
        if not (np.abs(hits_mm).max() < 1e4 and np.isfinite(delay_ps).all()):
            raise InputError(f'{self.path}: "{self.name}" has times or positions out of all range')
        source_mm = None
        if self._source:
            source_mm, other_mm = points(self._source)
            source_mm[(source_mm != other_mm).any(axis=1)] = np.nan
            if self._decay:
                source_mm[np.not_equal(*(columns[name] for name in _spelt(self._decay)))] = np.nan
        first = columns[self._time.format(n=1)].astype(np.float64)
        time_ms = first * (_PS_PER_UNIT_OF_TIME[self._time] / 1e9)
        volumes, index = self._volumes(columns) if with_volumes else (None, None)
        return Chunk(time_ms, delay_ps, hits_mm, volumes, index, source_mm)

    def chunks(self, with_volumes: bool, poses: dict[str, float]) -> Iterator[Chunk]:
        """`poses` keeps the gantry's position from tree to tree."""
        volumes = self.id_branches
        if with_volumes and not volumes:
            raise InputError(
                f'{self.path}: "{self.name}" has no volume ids, from which the crystals are found; '
                "have GATE write them, or give --crystals"
            )
        patterns = [self._time, self._position, *self._motions, *(volumes if with_volumes else [])]
        patterns += [pattern for pattern in (self._source, self._decay) if pattern]
        with _reading(self.path), _open(self.path) as file:
            for start in range(0, self.entries, CHUNK_EVENTS):
                columns = self._read(file[self.name], patterns, start, start + CHUNK_EVENTS)
                for name in self._motions:
                    if (columns[name] != poses.setdefault(name, columns[name][0])).any():
                        raise InputError(
                            f"{self.path}: {name} varies, but petrecon needs a scanner at rest; "
                            "simulate each position on its own"
                        )
                yield self._chunk(columns, with_volumes)


def _trees_of(path: Path) -> list[Tree]:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    with _reading(path), _open(path) as file:
        names = file.keys(cycle=False, filter_classname=["TTree", "ROOT::RNTuple"])
        branches = {name: set(file[name].keys()) for name in names}
        marks = [*_PS_PER_UNIT_OF_TIME, *_POSITIONS]
        trees = [Tree(path, name, file[name]) for name in names if _find(branches[name], marks)]
    if trees:
        return trees
    all_branches = set().union(*branches.values())
    content = "only hits" if "edep" in all_branches else "hits or singles at most"
    raise InputError(
        f"{path} has no coincidences: it holds {content} (trees: {', '.join(names) or 'none'}). "
        "Have GATE sort the singles into coincidences, and write those"
    )


def _choose(trees: list[Tree], name: str | None, delayeds: bool) -> list[Tree]:
    option = "--delayeds" if delayeds else "--prompts"
    if name is not None:
        chosen = [tree for tree in trees if tree.name == name]
        if not chosen:
            names = ", ".join(sorted({tree.name for tree in trees}))
            raise InputError(f'{option}: there is no tree "{name}" of coincidences, only {names}')
        # GATE 9's newer output has a file for each kind, and calls all their trees "tree".
        return [tree for tree in chosen if tree.holds_delayeds == delayeds] or chosen
    chosen = [tree for tree in trees if tree.holds_delayeds == delayeds and tree.entries > 0]
    if len({tree.name for tree in chosen}) > 1:
        names = ", ".join(sorted({tree.name for tree in chosen}))
        raise InputError(f"{chosen[0].path}: {names} could each be meant; name one with {option}")
    return chosen


def _check_one_scan(trees: list[Tree]) -> None:
    """Of the trees that are taken."""
    seen: dict[bytes, Tree] = {}
    for tree in (tree for tree in trees if tree.entries):
        other = seen.setdefault(tree.beginning, tree)
        if other is not tree:
            raise InputError(
                f"{tree.path} starts with the same events as {other.path}, so they would count "
                "twice; leave one out, or give GATE's jobs different seeds"
            )
        if tree.id_branches and trees[0].id_branches not in (tree.id_branches, []):
            raise InputError(
                f"{tree.path} and {trees[0].path} have different branches of volume ids; "
                "convert the files of one simulation at a time"
            )


def _check_delayeds_cover(prompts: list[Tree], delayeds: list[Tree], trees: list[Tree]) -> None:
    """If one job's file has both kinds, all must, or the randoms would be too few."""
    names = {tree.name for tree in delayeds} - {tree.name for tree in prompts}
    with_delayeds = {tree.path for tree in trees if tree.name in names}
    lacking = [tree.path for tree in prompts if tree.path not in with_delayeds]
    if 0 < len(lacking) < len(prompts):
        raise InputError(
            f"{lacking[0]} has no delayeds, but other files do, so the randoms would be too few; "
            "leave it out, or pass --delayeds none"
        )


def find_trees(
    paths: Sequence[Path], prompts: str | None, delayeds: str | None
) -> tuple[list[Tree], list[Tree]]:
    """The trees of the prompts, and those of the delayeds."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("an input is named twice, so its events would count twice")
    trees = [tree for path in paths for tree in _trees_of(path)]
    of_prompts = _choose(trees, prompts, delayeds=False)
    if not any(tree.entries for tree in of_prompts):
        raise InputError(f"{paths[0]} has no prompt coincidences: their tree is empty or missing")
    rest = [tree for tree in trees if tree not in of_prompts]
    of_delayeds = [] if delayeds == "none" else _choose(rest, delayeds, delayeds=True)
    _check_one_scan(of_prompts + of_delayeds)
    _check_delayeds_cover(of_prompts, of_delayeds, trees)
    return of_prompts, of_delayeds
