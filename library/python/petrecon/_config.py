"""Writes dicts and overrides in the syntax that the C code reads. It checks their content."""

from __future__ import annotations

import math
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union

from petrecon._errors import InputError

Config = Union[str, "os.PathLike[str]", Mapping[str, Any]]
Overrides = Mapping[str, Any]

_MOST_WEIGHTS = 9**3  # of a prior; no other setting is an array with several axes


@dataclass(frozen=True)
class Request:
    """A config as a path or as text, and each override as after --set."""

    path: str | None
    text: str | None
    overrides: list[str]


def _check_key(key: object) -> str:
    if not isinstance(key, str) or not re.fullmatch(r"[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*", key):
        raise InputError(f'{key!r} is no key; keys are like "recon" or "recon.iterations"')
    return key


def _nested(group: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Turns dotted keys into groups."""
    members: dict[str, Any] = {}
    for key, value in group.items():
        name, _, rest = _check_key(key).partition(".")
        member = {rest: value} if rest else value
        if name not in members:
            members[name] = member
            continue
        earlier = members[name]
        are_groups = isinstance(earlier, Mapping) and isinstance(member, Mapping)
        if not are_groups or earlier.keys() & member.keys():
            raise InputError(f"{where}{key} is given twice")
        members[name] = {**earlier, **member}
    return members


def _quote_for_file(text: str, key: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _quote_for_set(text: str, key: str) -> str:
    quote = "'" if '"' in text else '"'
    if quote in text:
        raise InputError(f"{key}: an override cannot hold both kinds of quotes; use the config")
    return quote + text + quote


def _members(group: Mapping[str, Any], where: str, quote: Callable[[str, str], str]) -> str:
    members = _nested(group, where).items()
    return " ".join(f"{name} = {_literal(value, where + name, quote)};" for name, value in members)


def _literal(value: object, key: str, quote: Callable[[str, str], str]) -> str:
    shape = getattr(value, "shape", ())
    if len(shape) > 1 and (math.prod(shape) > _MOST_WEIGHTS or not hasattr(value, "tolist")):
        raise TypeError(
            f"{key}: a config names images and data by their files, and cannot hold this "
            f"{type(value).__name__}; save it, as with nibabel or numpy.save, and give the path"
        )
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if value is None:
        return '""'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        if not math.isfinite(value):
            raise InputError(f"{key}: {value} is not a finite number")
        return repr(float(value))
    if isinstance(value, (str, bytes, os.PathLike)):
        text = os.fsdecode(value)
        if re.search(r"[\x00-\x1f]", text):
            raise InputError(f"{key}: {text!r} holds a control character")
        return quote(text, key)
    if isinstance(value, Mapping):
        return "{ " + _members(value, key + ".", quote) + " }"
    if isinstance(value, Sequence):
        return "(" + ", ".join(_literal(item, key, quote) for item in value) + ")"
    raise TypeError(
        f"{key}: expected a number, text, a path, a list, a dict or None, "
        f"but found a {type(value).__name__}"
    )


def make_request(config: Config, overrides: Overrides | None) -> Request:
    if overrides is not None and not isinstance(overrides, Mapping):
        raise TypeError(
            'overrides must be a dict such as {"recon.iterations": 4}, '
            f"not a {type(overrides).__name__}"
        )
    assignments = [
        f"{_check_key(key)}={_literal(value, key, _quote_for_set)}"
        for key, value in (overrides or {}).items()
    ]
    if isinstance(config, Mapping):
        return Request(None, _members(config, "", _quote_for_file), assignments)
    if not isinstance(config, (str, os.PathLike)):
        raise TypeError(f"config must be a path or a dict, not a {type(config).__name__}")
    path = os.fsdecode(config)
    if "\0" in path:
        raise InputError(f"{path!r} is no path")
    return Request("./-" if path == "-" else os.path.expanduser(path), None, assignments)
