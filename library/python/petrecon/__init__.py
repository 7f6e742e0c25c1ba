"""Fast, quantitative PET reconstruction. For research only.

`run` reconstructs as the petrecon program does. `Model` gives the projections and the likelihood of
one frame, for algorithms of your own.
"""

from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from petrecon._errors import Error, InputError

if TYPE_CHECKING:
    from petrecon._model import Model, Subset
    from petrecon._program import Result, run, simulate

__all__ = ["Error", "InputError", "Model", "Result", "Subset", "run", "simulate"]

# The petrecon command imports this package too, and should not have to wait for NumPy.
_MODULES = {
    "Model": "_model",
    "Subset": "_model",
    "Result": "_program",
    "run": "_program",
    "simulate": "_program",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            metadata = import_module("importlib.metadata")
            with suppress(metadata.PackageNotFoundError):  # as in a checkout
                return metadata.version("petrecon")
        if name not in _MODULES:
            raise AttributeError(f"module 'petrecon' has no attribute {name!r}")
        return getattr(import_module(f"petrecon.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
