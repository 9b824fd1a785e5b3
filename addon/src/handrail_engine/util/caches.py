"""What is kept between requests to make the next one quick, and is let go when none needs it."""

from collections.abc import Callable

_CLEARERS: list[Callable[[], object]] = []
_uses = 0


def when_idle(clear: Callable[[], object]) -> None:
    """Name the function that empties a cache."""
    _CLEARERS.append(clear)


def clear_all() -> None:
    """Empty every cache."""
    for clear in _CLEARERS:
        clear()


def note_use() -> None:
    """The config or the registry is needed; the other caches are made from those."""
    global _uses  # noqa: PLW0603
    _uses += 1


def uses() -> int:
    """A number that differs once they have been needed again."""
    return _uses
