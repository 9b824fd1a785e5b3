"""Home Assistant's API as the engine sees it, over a link that the client or add-on supplies."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, Protocol, TypeVar

from handrail_engine.errors import (
    AuthError,
    HandrailError,
    NotFoundError,
    RefusedError,
    RejectedError,
    TimedOutError,
)
from handrail_engine.util.json import Json
from handrail_engine.util.masking import Masker, hide_password

T = TypeVar("T")

# Replies in which HA hands out the resolved values of `!secret`.
_LEAKY = (
    "automation/config",
    "blueprint/substitute",
    "config_entries/get",
    "logbook/",
    "lovelace/config",
    "persistent_notification/",
    "repairs/",
    "script/config",
    "system_log/",
    "trace/",
    "validate_config",
)
_RENDER_SECONDS = 5


def batches(items: Sequence[T], size: int = 200) -> Iterator[Sequence[T]]:
    """Items a batch at a time: HA drops a connection with about a thousand replies waiting."""
    return (items[start : start + size] for start in range(0, len(items), size))


class BadRequestError(RejectedError):
    """HA answered 400 to a REST call. `reason` is what it said, masked."""

    reason = ""

    def to_wire(self) -> dict[str, Any]:
        """Beyond the engine it is an ordinary rejection."""
        return super().to_wire() | {"class": RejectedError.__name__}


class Channel(Protocol):
    """The messages that HA sends for one command."""

    @property
    def id(self) -> int:
        """The command's id on its connection."""

    def next(self, timeout: float | None) -> Json | None:
        """The next message, or None after `timeout`; with no timeout the link's own applies."""

    def close(self) -> None:
        """Drop any further messages."""


class Link(Protocol):
    """A connection to HA. Raises UnreachableError or TimedOutError, and never retries."""

    def open(self, message: Json) -> Channel:
        """Send a WebSocket command without waiting for the reply."""

    def rest(self, method: str, path: str, body: Any) -> tuple[int, str]:
        """Make a REST call; return its status and text."""

    def fetch(self, path: str) -> tuple[int, bytes]:
        """Get what is not text; return the status and the bytes."""


class Reply:
    """A command in flight. Send several before asking any for its result: one round trip."""

    def __init__(self, ha: "HA", message: Json, *, masked: bool, events: bool) -> None:
        self._ha = ha
        self._type = message["type"]
        self._masked = masked
        self._subscribed = events
        self._channel = ha.link.open(message)
        self._answer: Json | None = None
        self._events: deque[Any] = deque()

    def result(self) -> Any:
        """Wait for the result; raise if HA refused the command."""
        while self._answer is None:
            self._receive(None)
        if not self._answer.get("success", True):
            self._subscribed = False
            self.close()
            raise self._error(self._answer.get("error") or {})
        if not self._subscribed:
            self.close()
        return self._mask(self._answer.get("result"))

    def arrives(self, seconds: float) -> bool:
        """Wait so long for the result; if it does not come, stop listening for it."""
        if self._answer is None and not self._receive(seconds):
            self.close()
            return False
        return True

    def has_come(self, seconds: float) -> bool:
        """Wait so long for the result, and go on listening for it."""
        return self._answer is not None or self._receive(seconds)

    def result_or(self, default: Any, *codes: str) -> Any:
        """The result, or `default` if HA answers with one of the error codes."""
        try:
            return self.result()
        except HandrailError as error:
            if error.code not in codes:
                raise
            return default

    def event(self, timeout: float | None = None) -> Any:
        """The subscription's next event, or None if `timeout` seconds pass first."""
        if self._answer is None or not self._answer.get("success", True):
            self.result()
        while not self._events:
            if not self._receive(timeout):
                return None
        return self._mask(self._events.popleft())

    def first(self) -> Any:
        """The first event, after which the subscription ends."""
        with closing(self):
            return self.event()

    def close(self) -> None:
        """Stop listening."""
        self._channel.close()
        if self._subscribed:
            self._subscribed = False
            self._ha.unsubscribe(self._channel.id)

    def _receive(self, timeout: float | None) -> bool:
        message = self._channel.next(timeout)
        if message is None:
            return False
        if message.get("type") == "event":
            self._events.append(message["event"])
        else:
            self._answer = message
        return True

    def _mask(self, value: Any) -> Any:
        return self._ha.masker.for_engine.data(value) if self._masked else value

    def _error(self, error: Json) -> HandrailError:
        code = str(error.get("code", "unknown_error"))
        message = self._ha.masker.text(str(error.get("message") or "no reason given"))
        if code == "unauthorized":
            return AuthError(
                f"Home Assistant refused {self._type}: {message}",
                "Use the token of an administrator.",
                code="not_admin",
            )
        if code == "unknown_command":
            return RejectedError(
                f"This Home Assistant has no {self._type} command",
                "Its integration is not loaded, or Core is too old for it.",
                code=code,
            )
        kinds = {"not_found": NotFoundError, "timeout": TimedOutError, "refused": RefusedError}
        return kinds.get(code, RejectedError)(message, code=code)


class HA:
    """Calls to Home Assistant. Replies known to carry resolved secrets come back masked."""

    def __init__(self, link: Link, masker: Callable[[], Masker] = Masker) -> None:
        self.link = link
        self.reveals = False
        self._make_masker = masker

    @property
    def masker(self) -> Masker:
        """Hides this home's secret values; it knows none without the add-on."""
        return self._make_masker()

    def unmasked(self) -> "HA":
        """The same link with nothing hidden, for values that are compared or written back."""
        plain = HA(self.link)
        plain.reveals = True
        return plain

    def send(self, type: str, /, **fields: Any) -> Reply:
        """Start a command."""
        return Reply(self, {"type": type, **fields}, masked=type.startswith(_LEAKY), events=False)

    def subscribe(self, type: str, /, **fields: Any) -> Reply:
        """Start a command that answers with events. Close it, or take `first()`."""
        return Reply(self, {"type": type, **fields}, masked=type.startswith(_LEAKY), events=True)

    def unsubscribe(self, subscription: int) -> None:
        """End a subscription without waiting; one on a dead link has ended already."""
        try:
            self.link.open({"type": "unsubscribe_events", "subscription": subscription}).close()
        except HandrailError:
            return

    def call(self, type: str, /, **fields: Any) -> Any:
        """Run one command and wait for its result."""
        return self.send(type, **fields).result()

    def service(self, name: str, data: Json | None = None, **fields: Any) -> Any:
        """Call an action such as `automation.reload`, and wait until it has run."""
        return self.start_service(name, data, **fields).result()

    def start_service(self, name: str, data: Json | None = None, **fields: Any) -> Reply:
        """Call an action. It runs on in HA whether or not its reply is awaited."""
        domain, _, service = name.partition(".")
        return self.send(
            "call_service", domain=domain, service=service, service_data=data or {}, **fields
        )

    def rest(self, method: str, path: str, body: Any = None) -> Any:
        """Call a REST path such as `/api/config`; return its JSON, or its text if it has none."""
        status, text = self.link.rest(method, path, body)
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        if status < 300:
            return value
        reason = value.get("message", text) if isinstance(value, dict) else text
        message = f"Home Assistant answered {status} to {method} {path}: {str(reason)[:2000]}"
        if status == 400:
            bad_request = BadRequestError(self.masker.text(message))
            bad_request.reason = self.masker.text(str(reason)[:2000])
            raise bad_request
        kinds = {401: AuthError, 403: AuthError, 404: NotFoundError}
        raise kinds.get(status, RejectedError)(self.masker.text(message))

    def states(
        self, *, ids: Iterable[str] | None = None, domains: Iterable[str] | None = None
    ) -> "States":
        """Start reading the states of some entities or domains, or of all."""
        return States(self, ids, domains)

    def render(self, template: str, variables: Json | None = None, *, strict: bool = True) -> Any:
        """Have HA render Jinja once; raise RejectedError with HA's reason if that fails."""
        return rendered(self.start_render(template, variables, strict=strict))

    def start_render(self, template: str, variables: Json | None, *, strict: bool) -> Reply:
        """Send a template; `rendered` collects it."""
        return self.subscribe(
            "render_template",
            template=template,
            variables=variables or {},
            strict=strict,
            report_errors=True,
            timeout=_RENDER_SECONDS,
        )


def rendered(reply: Reply) -> Any:
    """The value of a template that `start_render` sent."""
    with closing(reply):
        while True:
            event = reply.event()
            if "result" in event:
                return event["result"]
            if event.get("level") != "WARNING":
                raise RejectedError(event["error"], code="template_error")


class States:
    """A state read in flight; HA filters it, so only what was asked for travels."""

    def __init__(self, ha: HA, ids: Iterable[str] | None, domains: Iterable[str] | None) -> None:
        fields: Json = {}
        if ids is not None:
            fields["entity_ids"] = sorted(ids)
        if domains is not None:
            fields["include"] = {"domains": sorted(domains)}
        # HA takes an empty filter to mean everything.
        empty = fields.get("entity_ids") == [] or fields.get("include") == {"domains": []}
        self._shown: Callable[[Json], Json] = dict if ha.reveals else hide_password
        self._reply = None if empty else ha.subscribe("subscribe_entities", **fields)

    def result(self) -> dict[str, Json]:
        """Entity id to state, attributes, context, and `last_changed` in epoch seconds."""
        if self._reply is None:
            return {}
        return spelt_out(self._reply.first()["a"], self._shown)


def spelt_out(compressed: Json, shown: Callable[[Json], Json] = hide_password) -> dict[str, Json]:
    """States with whole words for the letters that `subscribe_entities` has as keys."""
    states = {}
    for entity_id, state in compressed.items():
        context = state["c"]
        whole = {
            "entity_id": entity_id,
            "state": state["s"],
            "attributes": state["a"],
            "context": context if isinstance(context, dict) else {"id": context},
            "last_changed": state["lc"],
            "last_updated": state.get("lu", state["lc"]),
        }
        states[entity_id] = shown(whole)
    return states
