"""The command line of petrecon-convert."""

from __future__ import annotations

import argparse
import math
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from petrecon._errors import InputError


def _resolution(text: str) -> float:
    if not (math.isfinite(float(text)) and (float(text) == 0 or 10 <= float(text) <= 10000)):
        raise argparse.ArgumentTypeError(f"expected 10 to 10000 ps, or 0, but found {text}")
    return float(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="petrecon-convert", description="Makes petrecon's input.")
    gate = parser.add_subparsers(required=True, dest="format").add_parser(
        "gate",
        help="coincidences in the ROOT files of GATE 9 or 10",
        description="Writes FOLDER/reconstruct.cfg, and the events and crystals that it names.",
        allow_abbrev=False,
    )
    gate.add_argument("inputs", metavar="INPUT", type=Path, nargs="+", help="one scan's files")
    gate.add_argument("folder", metavar="FOLDER", type=Path)
    gate.add_argument("--prompts", metavar="TREE", help="their tree, if several could be")
    gate.add_argument("--delayeds", metavar="TREE", help="likewise; none leaves them out")
    gate.add_argument(
        "--tof-fwhm-ps",
        metavar="PS",
        type=_resolution,
        help="the resolution that was simulated; 0 leaves time of flight out (default: measured)",
    )
    gate.add_argument(
        "--crystals",
        metavar="TABLE",
        type=Path,
        help="their centres in GATE's coordinates, as text or .npy (default: fitted to the hits)",
    )
    gate.add_argument("--force", action="store_true", help="replace the files of a conversion")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        if not find_spec("uproot"):
            raise InputError("reading ROOT files needs uproot; run: pip install uproot")
        from petrecon.convert.gate import convert

        config = convert(
            arguments.inputs,
            arguments.folder,
            prompts=arguments.prompts,
            delayeds=arguments.delayeds,
            tof_fwhm_ps=arguments.tof_fwhm_ps,
            crystals=arguments.crystals,
            force=arguments.force,
        )
    except (InputError, OSError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    print(f"reconstruct it with: petrecon run {shlex.quote(str(config))}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
