"""Where the compiled files are, and the petrecon command."""

import os
import signal
import sys
from pathlib import Path

from petrecon._errors import Error


def native_file(name: str) -> Path:
    """A file of the installed package or, in a checkout, of the build folder."""
    package = Path(__file__).resolve().parent
    folder = package / "_native"
    if not folder.is_dir():
        folder = Path(os.environ.get("PETRECON_BUILD_DIR") or package / "../../../build").resolve()
    if not (folder / name).is_file():
        raise Error(
            f"{folder / name} is missing; install petrecon with pip, or build it and set "
            "PETRECON_BUILD_DIR to the build folder"
        )
    return folder / name


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(native_file("petrecon"), ["petrecon", *sys.argv[1:]])
