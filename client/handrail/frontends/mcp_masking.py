"""Mask what a command read from HA by itself, and so did not cross the add-on's boundary."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import Any, Self

from handrail.context import ClientContext
from handrail.transport.connection import Connection
from handrail_commands.framework.host import Host
from handrail_commands.framework.invocation import Invocation
from handrail_commands.framework.results import (
    ChangeResult,
    Listing,
    RawText,
    Report,
    Result,
    Stream,
)
from handrail_engine.errors import AuthError, HandrailError
from handrail_engine.protocol.logs import MaskRelayed, RelayedKind
from handrail_engine.util.json import Json

_SECONDS = 30
_LAST_WORD_SECONDS = 5
# Of a stream's items, so many share a round trip.
_BATCH = 100
_ABOUT_ADDON = ("companion status", "companion logs")
_SHOWN_FIELDS = ("items", "data", "text", "extra", "skipped", "warnings")


class Masking:
    """Around one MCP call, whose errors it masks too."""

    def __init__(
        self, invocation: Invocation, host: Host, connect: Callable[[], Connection], line: str
    ) -> None:
        options = invocation.options
        # These say why the add-on is silent, so they must answer without it.
        self._is_about_addon = invocation.command.name in _ABOUT_ADDON
        self._ctx = ClientContext(options, host, connect, _SECONDS)
        self._said = f"{line}\n{host.sent_text() or ''}"
        # Asked for now: later it would drop the subscription that a stream is reading.
        self._connection = None if options.config_dir else self._ctx.connection
        self._uses = self._connection.core.uses if self._connection else 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        # Asking with a token that was refused would be a second failed login.
        if isinstance(error, HandrailError) and not isinstance(error, AuthError) and self._is_due():
            parts = {"message": error.message, "hint": error.hint, "fields": error.fields}
            vars(error).update(self._insist(parts, "error"))

    def _is_due(self, *, will_read: bool = False) -> bool:
        if self._connection is None:
            return True
        if self._connection.instance.gateway:
            return False
        return will_read or self._connection.core.uses != self._uses

    def result(self, result: Result) -> Result:
        """A result, before anything is cut from it or looked up in it."""
        if not self._is_due(will_read=isinstance(result, Stream)):
            return result
        if isinstance(result, Stream):
            return result._replace(items=self._in_batches(result.items))
        if isinstance(result, ChangeResult):
            return result._replace(data=self._insist(dict(result.data), "change"))
        parts = {name: getattr(result, name) for name in _SHOWN_FIELDS if hasattr(result, name)}
        if self._is_about_addon or (isinstance(result, Report) and result.written):
            return result._replace(**self._insist(parts, "answer"))
        from_files = isinstance(result, RawText | Listing) and self._ctx.options.config_dir
        return result._replace(**self._ask(parts, "stored text" if from_files else "answer"))

    def _in_batches(self, items: Iterable[Json]) -> Iterator[Json]:
        wanted = islice(items, self._ctx.options.top)
        while batch := list(islice(wanted, _BATCH)):
            yield from self._ask({"items": batch}, "answer")["items"]

    def _ask(self, data: Json, kind: RelayedKind, seconds: float = _SECONDS) -> Any:
        # Following a log ends by using up the command's time.
        own_time = self._connection.deadline.aside(seconds) if self._connection else nullcontext()
        with own_time:
            return self._ctx.query(MaskRelayed(data=data, kind=kind, said=self._said))

    def _insist(self, data: Json, kind: RelayedKind) -> Any:
        """How a command ended must be told even if the home cannot be asked any more."""
        try:
            return self._ask(data, kind, _LAST_WORD_SECONDS)
        except HandrailError:
            from handrail_engine.secrecy.redactor import Redactor

            return Redactor().data(data)
