"""The client's link to Core: commands pipelined on one WebSocket, and REST beside it."""

import json
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from handrail_engine.errors import AuthError, HandrailError, UnreachableError, from_wire
from handrail_engine.protocol.wire import VERSION_HEADER
from handrail_engine.util.json import Json, encode

from .dial import Deadline, Dialer, redirected

if TYPE_CHECKING:
    from .http import Http


class _Stream:
    """One WebSocket connection and the replies waiting on it."""

    def __init__(self, dialer: Dialer, deadline: Deadline, token: str) -> None:
        from . import websocket

        self.waiting: dict[int, deque[Json]] = {}
        self.error: HandrailError | None = None
        self._guard = partial(websocket.translated, dialer, deadline)
        self._deadline = deadline
        self._socket = websocket.open_websocket(dialer, deadline, "/api/websocket")
        self._last_id = 0
        self._config_id = 0
        self.zone = ""
        # HA reads in order, so commands can follow the token without waiting for its verdict.
        self._send({"type": "auth", "access_token": token})

    @property
    def usable(self) -> bool:
        return self.error is None and self._socket.close_code is None

    def start(self, message: Json) -> int:
        self._last_id += 1
        self.waiting[self._last_id] = deque()
        self._send({**message, "id": self._last_id})
        return self._last_id

    def ask_zone(self) -> None:
        """Its reply comes before those of later commands, so nothing waits for it."""
        self._config_id = self.start({"type": "get_config"})
        del self.waiting[self._config_id]

    def receive(self, seconds: float | None) -> bool:
        """Sort one message into `waiting`; False if `seconds` pass first."""
        if self.error:
            raise self.error
        left = self._deadline.left()
        try:
            with self._guard():
                try:
                    frame = self._socket.recv(left if seconds is None else min(left, seconds))
                except TimeoutError:
                    if seconds is None or seconds > left:
                        raise
                    return False
                self._sort(json.loads(frame))
        except UnreachableError as error:
            self.error = error
            raise
        return True

    def close(self) -> None:
        self._socket.close()

    def _sort(self, message: object) -> None:
        if not isinstance(message, dict):
            raise ValueError("the reply is not Home Assistant's")  # noqa: TRY004
        if message.get("type") == "auth_invalid":
            raise AuthError(
                f"The token was refused: {message.get('message')}",
                message.get("hint")
                or "Make a long-lived token in your HA profile, then run `handrail setup --force`.",
            )
        if message.get("id") == self._config_id and isinstance(message.get("result"), dict):
            self.zone = str(message["result"].get("time_zone", ""))
        if (queue := self.waiting.get(message.get("id", 0))) is not None:
            queue.append(message)

    def _send(self, message: Json) -> None:
        try:
            with self._guard():
                self._socket.send(encode(message))
        except UnreachableError:
            # Say why HA hung up, if it told us.
            while self.receive(0):
                pass
            raise


class _Channel:
    def __init__(self, stream: _Stream, number: int) -> None:
        self.id = number
        self._stream = stream
        self._queue = stream.waiting[number]

    def next(self, timeout: float | None) -> Json | None:
        end = None if timeout is None else time.monotonic() + timeout
        while not self._queue:
            if not self._stream.receive(None if end is None else max(0, end - time.monotonic())):
                return None
        return self._queue.popleft()

    def close(self) -> None:
        self._stream.waiting.pop(self.id, None)


class CoreLink:
    """Connects on first use, and again on the next command after the connection is lost."""

    def __init__(
        self, dialer: Dialer, deadline: Deadline, token: str, http: Callable[[], "Http"]
    ) -> None:
        self._dialer = dialer
        self._deadline = deadline
        self._token = token
        self._http = http
        self._stream: _Stream | None = None
        # How many commands and REST calls have gone straight to Core.
        self.uses = 0
        self.learns_zone = False

    @property
    def zone(self) -> str:
        """The home's time zone, if this connection has heard it."""
        return self._stream.zone if self._stream else ""

    def open(self, message: Json) -> _Channel:
        """Send a command."""
        self.uses += 1
        stream = self._stream
        if stream is None or not stream.usable:
            if stream and message["type"] == "unsubscribe_events":
                raise UnreachableError("The subscription ended with its connection")
            if stream and stream.waiting:
                while stream.error is None and self._drains(stream):
                    pass
                if isinstance(stream.error, AuthError):  # a second try is a second failed login
                    raise stream.error
            if stream:
                self._http().close()  # what ended the WebSocket may have ended it too, silently
            stream = self._stream = _Stream(self._dialer, self._deadline, self._token)
            if self.learns_zone:
                stream.ask_zone()
        return _Channel(stream, stream.start(message))

    @staticmethod
    def _drains(stream: _Stream) -> bool:
        try:
            return stream.receive(0)
        except UnreachableError:
            return False

    def rest(self, method: str, path: str, body: object) -> tuple[int, str]:
        """Make a REST call."""
        status, content = self._request(method, path, body)
        return status, content.decode("utf-8", "replace")

    def fetch(self, path: str) -> tuple[int, bytes]:
        """Get what is not text."""
        return self._request("GET", path, None)

    def _request(self, method: str, path: str, body: object) -> tuple[int, bytes]:
        self.uses += 1
        headers = {**self.authorization, "Content-Type": "application/json"}
        data = None if body is None else encode(body).encode()
        with self._http().request(method, path, headers, data) as response:
            if 300 <= response.status < 400:
                raise redirected(self._dialer.url, response.headers.get("Location"))
            content = response.read()
        if response.status == 403 and VERSION_HEADER in response.headers:  # the gateway's refusal
            raise from_wire(json.loads(content))
        return response.status, content

    @property
    def authorization(self) -> dict[str, str]:
        """The header that authenticates a request to Core, or to Handrail's own add-on."""
        return {"Authorization": f"Bearer {self._token}"}

    def settle(self) -> None:
        """Between commands: drop the connection if a failed command left replies due on it."""
        if self._stream and (self._stream.waiting or not self._stream.usable):
            self.close()

    def close(self) -> None:
        """End the WebSocket."""
        if self._stream:
            self._stream.close()
            self._stream = None
