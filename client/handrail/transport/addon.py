"""Calls to the add-on, through ingress or straight to COMPANION_URL."""

import json
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from handrail_engine import __version__
from handrail_engine.errors import (
    HandrailError,
    NoAddonError,
    TimedOutError,
    UnreachableError,
    from_wire,
)
from handrail_engine.ha.api import HA
from handrail_engine.protocol.reports import Outcome
from handrail_engine.protocol.wire import (
    MODEL_HEADER,
    PROTOCOL,
    PROTOCOL_HEADER,
    UNREACHED_HEADER,
    UPDATE_ADDON,
    UPDATE_CLIENT,
    VERSION_HEADER,
    ZONE_HEADER,
    is_misunderstanding,
)
from handrail_engine.util.json import Json, encode

from .dial import redirected
from .discovery import discover
from .instance import Instance

if TYPE_CHECKING:
    from .core import CoreLink
    from .http import Http
    from .ingress import Ingress

# How long to wait for a stopped add-on to come back and say how a change ended.
STOPPED_SECONDS = 15
_POLL_SECONDS = 0.5


class _NotFromAddonError(UnreachableError):
    """Ingress or a proxy answered instead of the add-on."""


class _AnsweredError(Exception):
    """Carries the add-on's own verdict past the handling of a broken link."""

    def __init__(self, error: HandrailError) -> None:
        self.error = error


class Route(Protocol):
    """The parts of a connection that lead to the add-on. Each is made when it is first used."""

    instance: Instance
    for_model: bool

    @property
    def core(self) -> "CoreLink":
        """The link to Core, which holds the token."""

    @property
    def ha(self) -> HA:
        """Core's API."""

    @property
    def ingress(self) -> "Ingress":
        """The ingress session."""

    @property
    def companion_http(self) -> "Http":
        """HTTP to wherever the add-on is reached."""

    def cannot_dial(self) -> NoAddonError | None:
        """If Core is running, the error for an add-on that takes it to be down."""


class AddonClient:
    """Raises NoAddonError only where the request is known to have changed nothing."""

    def __init__(self, connection: Route) -> None:
        self._connection = connection
        self._direct = bool(connection.instance.companion_url)
        self._verdict: HandrailError | None = None
        # Whether the add-on's last answer took Core to be down.
        self._core_unreached = False
        # As its last answer gave them.
        self.zone = ""
        self._version = ""

    def explain(self, error: HandrailError) -> None:
        """Name the older of the two, in an error that a difference in version can cause."""
        if is_misunderstanding(error) and self._version not in ("", __version__):
            error.hint = which_to_update(self._version)

    def call(self, path: str, body: Json | None = None) -> Any:
        """Make a request that is safe to repeat, mending the ingress route if need be."""
        answer = self._answer(path, body)
        is_in_doubt = self._core_unreached and not self._connection.instance.gateway
        if is_in_doubt and (shut_out := self._connection.cannot_dial()):
            answer = self._answer(path, body)  # Core may have come up only just now
            if self._core_unreached:
                raise shut_out
        if isinstance(answer, HandrailError):
            self._verdict = answer
            raise answer
        return answer

    def _answer(self, path: str, body: Json | None) -> Any:
        """The add-on's result, or its error."""
        try:
            return self._mending(lambda: self._send(path, body))
        except _AnsweredError as answered:
            self._core_unreached |= answered.error.code in ("no_core", "never_confirmed")
            return answered.error

    def answered(self, error: HandrailError) -> bool:
        """Whether what `call` raised is the add-on's own word, not a failure of the link."""
        return error is self._verdict

    def apply(self, request: Json) -> Outcome:
        """Send a change once. If the reply is lost, ask for the outcome by its id."""
        try:
            result: Outcome = self._send("/api/apply", request)
        except _AnsweredError as answered:
            raise answered.error from None
        except (UnreachableError, TimedOutError) as error:
            return self._outcome(request["id"], error)
        return result

    def _outcome(self, change_id: str, cause: HandrailError) -> Outcome:
        give_up = None
        while not isinstance(cause, TimedOutError):
            try:
                result: Outcome = self._mending(
                    lambda: self._send("/api/outcome", {"id": change_id})
                )
            except _AnsweredError as answered:
                if answered.error.code != "no_core":
                    raise answered.error from None
                cause = answered.error
            except (UnreachableError, TimedOutError) as error:
                cause = error
            else:
                return result
            # While Core restarts there is no ingress, and that may take minutes.
            if isinstance(cause, NoAddonError) or (self._direct and cause.code == "unreachable"):
                give_up = give_up or time.monotonic() + STOPPED_SECONDS
                if time.monotonic() > give_up:
                    break
            time.sleep(_POLL_SECONDS)
        kind = TimedOutError if isinstance(cause, TimedOutError) else UnreachableError
        raise kind(
            f"The outcome of change {change_id} is not known: {cause.message}",
            "The add-on goes on with it: an edit is finished or rolled back, and an action runs on."
            f" See `handrail change show {change_id}` before you try again.",
            code="timeout" if kind is TimedOutError else "outcome_unknown",
            change=change_id,
        )

    def _mending(self, send: Callable[[], Any]) -> Any:
        connection = self._connection
        if self._direct:
            return send()
        ingress = connection.ingress
        mends: dict[str, Callable[[], object]] = {
            "session": lambda: ingress.cookie(renew=True),
            "route": lambda: discover(connection.ha, ingress, connection.instance.companion_slug),
        }
        if "path" not in ingress.known:
            mends.pop("route")()
        while True:
            try:
                return send()
            except _NotFromAddonError as error:
                mend = mends.pop("session" if error.fields["status"] == 401 else "route", None)
                if mend is None:
                    raise
                mend()

    def _send(self, path: str, body: Json | None) -> Any:
        connection = self._connection
        headers = {
            **connection.core.authorization,
            "Content-Type": "application/json",
            PROTOCOL_HEADER: str(PROTOCOL),
        }
        if connection.for_model:
            headers[MODEL_HEADER] = "1"
        if not self._direct:
            headers |= connection.ingress.cookie()
            path = connection.ingress.known["path"] + path
        http = connection.companion_http
        data = None if body is None else encode(body).encode()
        with http.request("POST" if data else "GET", path, headers, data) as response:
            content = response.read()
        if VERSION_HEADER not in response.headers:
            if 300 <= response.status < 400:
                raise redirected(http.dialer.url, response.headers.get("Location"))
            raise self._foreign(response.status, http.dialer.url)
        self._version = response.headers[VERSION_HEADER]
        self.zone = response.headers.get(ZONE_HEADER) or self.zone
        self._core_unreached = UNREACHED_HEADER in response.headers
        try:
            value = json.loads(content)
            if response.status >= 400:
                raise _AnsweredError(from_wire(value))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UnreachableError("The add-on's reply was garbled", code="link_lost") from None
        return value

    def _foreign(self, status: int, url: str) -> _NotFromAddonError:
        if self._direct:
            code = "not_companion"
            hint = "COMPANION_URL must be the add-on's own port."
        elif status in (502, 503, 504):
            code = "not_listening"
            hint = "It may be starting; see `handrail companion logs`."
        else:
            code = "path_stripped"
            hint = (
                "A proxy in front of Home Assistant must pass /api/hassio_ingress/ on with its"
                " path, cookies and headers unchanged."
            )
        return _NotFromAddonError(
            f"{url} answered {status}, and not from the add-on", hint, code=code, status=status
        )


def which_to_update(addon_version: str) -> str:
    """The hint for an add-on of another version than this command."""
    is_addon_older = _numbers(addon_version) < _numbers(__version__)
    versions = f"The add-on is version {addon_version}, and this command {__version__}."
    return f"{versions} {UPDATE_ADDON if is_addon_older else UPDATE_CLIENT}"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
