"""Lengths of time as people type them."""

import re

from handrail_engine.errors import UsageError

_UNITS = {
    1: ("s", "sec", "secs", "second", "seconds"),
    60: ("m", "min", "mins", "minute", "minutes"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    86400: ("d", "day", "days"),
    604800: ("w", "week", "weeks"),
    31536000: ("y", "year", "years"),
}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,6})?) ?([a-z]+) ?")


def duration(text: str, option: str) -> float:
    """The seconds in `90s`, `1h30m` or `7 days`. A bare number is refused: its unit is a guess."""
    spelled = text.strip().lower()
    may_be_months = re.fullmatch(r"[\d.]+ ?M", text.strip())
    is_clear = not may_be_months and not _PART.sub("", spelled)
    if is_clear and (seconds := _total(_PART.findall(spelled))):
        return seconds
    raise UsageError(f"{option}: {text!r} is not a length of time", "Write 30s, 5m, 24h or 7d.")


def _total(parts: list[tuple[str, str]]) -> float | None:
    """The seconds in some amounts with their units; None if a unit is unknown."""
    total = 0.0
    for amount, unit in parts:
        for seconds, spellings in _UNITS.items():
            if unit in spellings:
                total += float(amount) * seconds
                break
        else:
            return None
    return total
