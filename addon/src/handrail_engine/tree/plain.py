"""A user's YAML or JSON as data for HA's API, and dotted paths into such data."""

import contextlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from handrail_engine.errors import NotFoundError, UsageError
from handrail_engine.tree import Spot, Tag
from handrail_engine.util.json import encode

from .fragment import read

Path = tuple[Any, ...]
# YAML reads a bare `on` as a boolean, which no state ever equals.
_STATE_KEYS = ("state", "state_not", "state_filter")
_FENCED = re.compile(r"```\w*(\r?\n.*)```", re.DOTALL)


def parse_plain(text: str, *, as_written: bool = False) -> Any:
    """The data, with states such as `on` and times such as `12:30` kept as text.

    With `as_written` every number and boolean is, so that a code such as `0123` keeps its digits.
    """
    if fenced := _FENCED.fullmatch(text.strip()):
        text = fenced[1]
    doc = read(text)
    if doc.duplicates:
        key = doc.duplicates[0]
        raise UsageError(f"Line {doc.line(key)}: the key {key.value} is given twice")
    with contextlib.suppress(ValueError):
        json.loads(text, object_pairs_hook=_refuse_repeats)
    return json.loads(encode(_plain(Spot(doc, doc.root), None, as_written=as_written)))


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise UsageError(f"The key {key} is given twice")


def _plain(spot: Spot, key: Any, *, as_written: bool) -> Any:
    value = spot.value
    if isinstance(value, dict):
        mapping = {}
        for own_key, item in spot.pairs().items():
            name = _spelling(own_key, item)
            mapping[name] = _plain(item, name, as_written=as_written)
        return mapping
    if isinstance(value, list):
        return [_plain(item, key, as_written=as_written) for item in spot.items()]
    if isinstance(value, Tag):
        raise UsageError(f"Line {spot.line}: {value.name} works only in Home Assistant's own files")
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and not math.isfinite(value):
        raise UsageError(f"Line {spot.line}: JSON has no number {value}", "Put it in quotes.")
    source = spot.doc.source(spot.follow().node).rpartition(" ")[2]
    is_state = key in _STATE_KEYS and source.lower() in ("on", "off", "yes", "no")
    if as_written or is_state or (type(value) is int and ":" in source):
        return source
    return value


def _spelling(key: Any, value: Spot) -> str:
    """A key as it is written, where YAML reads it as something other than text."""
    return key if isinstance(key, str) or not value.key else value.doc.source(value.key)


def scalars(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each single value with its path."""
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars(item, (*path, step))
    else:
        yield path, value


def dotted(path: Path) -> str:
    """A path as users write it."""
    return ".".join(map(str, path))


def at(value: Any, path: Path) -> Any:
    """What a path leads to."""
    for step in path:
        value = value[step]
    return value


def _index(text: str, length: int) -> int | None:
    if text == "+":
        return length
    return int(text) if text.isdecimal() else None


def locate(data: Any, path: str) -> tuple[Any, Any]:
    """The list or mapping that a dotted path ends in, and the last step, which may be new.

    A list that is missing before a last `+` is added.
    """
    steps = path.replace("[", ".").replace("]", "").strip(".").split(".")
    for depth, text in enumerate(steps):
        last = depth + 1 == len(steps)
        here = ".".join(steps[:depth]) or "the top"
        step: Any = text
        if isinstance(data, list):
            step = _index(text, len(data))
            # Only the last step may be the index of a new item.
            if step is None or step > len(data) or (step == len(data) and not last):
                raise NotFoundError(f"{here} has {len(data)} items, so no {text!r}", "+ appends.")
        elif isinstance(data, dict) and text == "+":
            raise UsageError(f"{here} is not a list, so + cannot append to it")
        elif isinstance(data, dict) and text and text not in data and steps[depth + 1 :] == ["+"]:
            data[text] = []
        elif not isinstance(data, dict) or not text or not (last or text in data):
            keys = ""
            if isinstance(data, dict):
                keys = f"It has: {', '.join(data)}."
            raise NotFoundError(f"{here} has no {text!r}", keys)
        if not last:
            data = data[step]
    return data, step
