"""Values that several commands take: lengths of time, moments and `key=value` words."""

import re
import time
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Annotated

from handrail_commands.framework.command import Arg
from handrail_engine.errors import UsageError
from handrail_engine.util.durations import duration
from handrail_engine.util.times import iso
from handrail_engine.util.zones import home_zone

Since = Annotated[str, Arg("90m, 7d, 07:30, yesterday or an ISO time", metavar="WHEN")]
_DAY_AND_TIME = re.compile(
    r"(?P<day>today|yesterday)? *"
    r"(?:(?P<hour>\d\d?)(?=:| ?[ap]m)"  # a bare number is no time
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)?(?: ?(?P<half>[ap]m))?)?"
)
_FORMS = "Write 90m, 7d, 07:30, yesterday, 'yesterday 22:00' or 2027-01-31T07:30."


def moment(text: str, option: str = "--since", *, may_be_ahead: bool = False) -> str:
    """The ISO time that is so long ago, or that is given. One without a zone is the home's."""
    text = text.strip()
    if re.match(r"\d{4}-", text):
        seconds = _dated(text, option)
    elif text and (day_and_time := _DAY_AND_TIME.fullmatch(text.lower())):
        seconds = _recent(day_and_time, option)
    else:
        seconds = time.time() - _how_long_ago(text, option)
    if seconds > time.time() and not may_be_ahead:
        raise UsageError(f"{option}: {text} is in the future")
    return iso(max(0, seconds))


def _how_long_ago(text: str, option: str) -> float:
    try:
        return duration(text.removesuffix(" ago"), option)
    except UsageError as error:
        error.message += " or a moment"
        error.hint = _FORMS
        raise


def _dated(text: str, option: str) -> float:
    try:
        given = datetime.fromisoformat(
            re.sub(r" (?=[+-]\d\d:\d\d$)", "", text).replace(" UTC", "Z")
        )
        return (given if given.tzinfo else given.replace(tzinfo=_zone(option))).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"{option}: {text!r} is not a time", "Write 2027-01-31T07:30.") from None


def _recent(typed: re.Match[str], option: str) -> float:
    """`yesterday 22:00` or `today`; a time of day alone is the latest such time."""
    now = datetime.now(_zone(option))
    hour, minute, second = (int(typed[part] or 0) for part in ("hour", "minute", "second"))
    no_time = UsageError(f"{option}: {typed[0]!r} is not a time of day", _FORMS)
    if typed["half"]:
        if not 1 <= hour <= 12:
            raise no_time
        hour = hour % 12 + (12 if typed["half"] == "pm" else 0)
    try:
        given = now.replace(hour=hour, minute=minute, second=second, microsecond=0)
    except ValueError:
        raise no_time from None
    if typed["day"] == "yesterday" or (not typed["day"] and given > now):
        given -= timedelta(days=1)
    return given.timestamp()


def _zone(option: str) -> tzinfo:
    if zone := home_zone(ask=True):
        return zone
    raise UsageError(
        f"{option}: the home's time zone is not known",
        "Add an offset, as in 2027-01-31T07:30+01:00.",
        code="no_zone",
    )


def pairs(words: Sequence[str]) -> dict[str, str]:
    """`key=value` words, with the values as typed."""
    values: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals):
            raise UsageError(f"{word!r} is not key=value", "Quote a value that has spaces.")
        if values.setdefault(key, value) != value:
            raise UsageError(f"{key} is given twice", "Join several values with commas.")
    return values


AgentName = Annotated[str, "the agent's name"]

RequestId = Annotated[str, "the request's id"]
