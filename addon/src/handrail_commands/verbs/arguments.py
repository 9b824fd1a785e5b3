"""Values that several commands take: lengths of time, moments and `key=value` words."""

import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from handrail_commands.framework.command import Arg
from handrail_engine.errors import UsageError
from handrail_engine.util.durations import duration
from handrail_engine.util.times import iso

Since = Annotated[str, Arg("how far back: 90m, 24h, 7d, or an ISO time", metavar="WHEN")]


def moment(text: str, option: str = "--since", *, may_be_ahead: bool = False) -> str:
    """The ISO time that is so long ago, or that is given; one without a zone is local."""
    if not re.match(r"\s*\d{4}-", text):
        return iso(max(0, time.time() - duration(text, option)))
    try:
        seconds = datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"{option}: {text!r} is not an ISO time") from None
    if seconds > time.time() and not may_be_ahead:
        raise UsageError(f"{option}: {text} is in the future")
    return iso(max(0, seconds))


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
