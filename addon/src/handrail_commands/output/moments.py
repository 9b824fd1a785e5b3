"""Puts the times in an answer into the home's zone. States and attributes stay as they are."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from handrail_engine.util.times import brief
from handrail_engine.util.zones import home_zone

_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
_TIME_KEYS = frozenset(
    {"time", "at", "since", "until", "start", "end", "first", "last", "date", "created", "expires"}
    | {"last_changed", "last_updated", "last_reported", "last_triggered", "last_used", "decided"}
    | {"missed", "extra", "statistics_until", "last_handshake", "added", "ended", "fired"}
)
# What is under these is the home's data, or another program's, and not Handrail's own telling.
_FOREIGN_KEYS = frozenset(
    {"attributes", "config", "data", "response", "result", "results", "settings", "trace", "value"}
)


def with_home_offset(answer: Any) -> Any:
    """For JSON: ISO 8601, with the home's offset."""
    zone = home_zone()
    if zone is None or str(zone) == "UTC":
        return answer

    def moved(moment: str) -> str:
        digits = "milliseconds" if "." in moment else "seconds"
        if len(moment.partition(".")[2]) > len("000+00:00"):
            digits = "microseconds"
        return datetime.fromisoformat(moment).astimezone(zone).isoformat(timespec=digits)

    return _converted(answer, moved)


def as_clock_times(answer: Any) -> Any:
    """For text: what the home's clocks showed."""
    return _converted(answer, brief)


def _converted(value: Any, convert: Callable[[str], str], key: object = "") -> Any:
    if isinstance(value, str):
        is_time = key in _TIME_KEYS or str(key).endswith("_at")
        return convert(value) if is_time and _ISO.fullmatch(value) else value
    if key in _FOREIGN_KEYS:
        return value
    if isinstance(value, dict):
        return {name: _converted(item, convert, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_converted(item, convert, key) for item in value]
    return value
