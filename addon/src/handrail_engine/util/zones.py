"""The time zone of the home that is being worked on."""

from contextvars import ContextVar
from datetime import tzinfo
from typing import Protocol


class ZoneSource(Protocol):
    """Knows a home's zone, or can find it out."""

    def zone_name(self, *, ask: bool) -> str:
        """Such as `Europe/Oslo`. Without `ask` it takes no request, and may be empty."""


class ToldZone:
    """A zone that is kept up to date from outside."""

    name = ""

    def zone_name(self, *, ask: bool) -> str:  # noqa: ARG002
        """The zone as it was last told."""
        return self.name


# The add-on serves one home. A client may work on several at once, so each command sets its own.
ONLY_HOME = ToldZone()
SOURCE: ContextVar[ZoneSource] = ContextVar("zone", default=ONLY_HOME)


def home_zone(*, ask: bool = False) -> tzinfo | None:
    """None if it is not known, as when there is no HA."""
    name = SOURCE.get().zone_name(ask=ask)
    if not name:
        return None
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return None
