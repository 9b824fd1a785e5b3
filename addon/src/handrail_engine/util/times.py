"""Moments and spans as replies carry and people read them."""

from datetime import UTC, datetime

from handrail_engine.errors import UsageError

from .zones import home_zone


def iso(seconds: float) -> str:
    """Epoch seconds as ISO 8601."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def epoch(moment: str) -> float:
    """ISO 8601 as epoch seconds."""
    return _parsed(moment).timestamp()


def _parsed(moment: str) -> datetime:
    try:
        return datetime.fromisoformat(moment)
    except ValueError:
        raise UsageError(f"{moment!r} is not an ISO 8601 time") from None


def brief(moment: str | None) -> str:
    """An ISO time as the home's clocks showed it. Where that leaves a doubt, it names its zone."""
    if not moment:
        return ""
    zone = home_zone()
    shown = _parsed(moment)
    if zone:
        shown = shown.astimezone(zone)
    text = shown.strftime("%Y-%m-%d %H:%M:%S")
    # The hour in which the clocks go back comes twice.
    if zone and shown.replace(fold=0).utcoffset() == shown.replace(fold=1).utcoffset():
        return text
    return f"{text} {shown.isoformat()[-6:] if shown.utcoffset() else 'UTC'}"


def span(seconds: float) -> str:
    """A length of time in its largest unit, such as `3h`."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{round(seconds / size, 1):g}{unit}"
    return f"{max(0, round(seconds))}s"
