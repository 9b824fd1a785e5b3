"""What is kept between requests to make the next one quick, and is let go when none comes."""

from collections.abc import Callable

_CLEARERS: list[Callable[[], object]] = []


def when_idle(clear: Callable[[], object]) -> None:
    """Name the function that empties a cache."""
    _CLEARERS.append(clear)


def clear_all() -> None:
    """Empty every cache."""
    for clear in _CLEARERS:
        clear()
