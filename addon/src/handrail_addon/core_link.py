"""A connection to Core on the event loop, which the engine uses from worker threads."""

import asyncio
import contextlib
import itertools
import json
import queue
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import aiohttp

from handrail_engine.errors import AuthError, HandrailError, TimedOutError, UnreachableError
from handrail_engine.protocol.wire import MAX_REPLY_BYTES
from handrail_engine.util.json import Json, encode
from handrail_engine.util.zones import ONLY_HOME

# A config check of a large home takes minutes on a small board.
REPLY_SECONDS = 600
CONNECT_SECONDS = 10
_CONFIG_CHANGES = {"type": "subscribe_events", "event_type": "core_config_updated"}

Deliver = Callable[[Json | HandrailError], None]
Messages = queue.SimpleQueue[Json | HandrailError]
Socket = aiohttp.ClientWebSocketResponse


@dataclass(frozen=True)
class Endpoint:
    """Where Core's two APIs are. Its certificate never matches its internal name."""

    base: str
    websocket: str
    verify_tls: bool = True


class CoreLink:
    """One identity's link. It reconnects on the next command, and never resends one."""

    def __init__(
        self, session: aiohttp.ClientSession, locate: Callable[[], Awaitable[Endpoint]], token: str
    ) -> None:
        self._session = session
        self._locate = locate
        self._token = token
        self._loop = asyncio.get_running_loop()
        self._lock = asyncio.Lock()
        self._ids = itertools.count(1)
        self._socket: Socket | None = None
        self._endpoint: Endpoint | None = None
        self._reader: asyncio.Task[None] | None = None
        self._listeners: dict[int, Deliver] = {}
        self._refusal: AuthError | None = None
        self._asking_zone: asyncio.Task[None] | None = None
        # How often it has connected: after a restart, Core may be in another mode.
        self.connections = 0

    @property
    def connected(self) -> bool:
        """Whether Core has the connection open."""
        return self._socket is not None and not self._socket.closed

    async def start(self, message: Json, deliver: Deliver) -> int:
        """Send a command; `deliver` gets its messages, or the error that ends the connection."""
        async with self._lock:  # HA wants ids in rising order
            return await self._send(await self._connect(), message, deliver)

    async def _start_on(self, socket: Socket, message: Json, deliver: Deliver) -> int:
        """Never on a later connection: by then its sender may have given the command up."""
        async with self._lock:
            if socket.closed:
                raise _gone("it closed the connection")
            return await self._send(socket, message, deliver)

    async def _send(self, socket: Socket, message: Json, deliver: Deliver) -> int:
        number = next(self._ids)
        self._listeners[number] = deliver
        try:
            await socket.send_str(encode({**message, "id": number}))
        except (aiohttp.ClientError, ConnectionError) as error:
            self.forget(number)
            raise _gone(error) from error
        return number

    async def ask(self, command: str) -> Any:
        """On the event loop: the result of a command that takes no fields."""
        answers: asyncio.Queue[Json | HandrailError] = asyncio.Queue()
        number = await self.start({"type": command}, answers.put_nowait)
        try:
            answer = await answers.get()
        finally:
            self.forget(number)
        if isinstance(answer, HandrailError):
            raise answer
        if not answer.get("success"):
            raise HandrailError(f"Home Assistant refused {command}: {answer.get('error')}")
        return answer["result"]

    def forget(self, number: int) -> None:
        """Drop further messages for a command."""
        self._listeners.pop(number, None)

    async def until_closed(self) -> None:
        """Wait until the present connection has ended."""
        if self._reader:
            await asyncio.wait([self._reader])

    async def close(self) -> None:
        """End the connection."""
        if self._socket:
            await self._socket.close()

    async def request(self, method: str, path: str, body: Any) -> tuple[int, bytes]:
        """Make a REST call; return its status and body."""
        await self._reconnect()
        endpoint = self._endpoint or await self._locate()
        try:
            async with self._session.request(
                method,
                endpoint.base + path,
                data=None if body is None else encode(body),
                headers={
                    "Authorization": f"Bearer {self._token}",
                    "Content-Type": "application/json",
                    "Accept-Encoding": "identity",
                },
                ssl=endpoint.verify_tls,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=REPLY_SECONDS),
            ) as response:
                if response.status == 502:
                    raise _gone("Supervisor cannot reach it")
                return response.status, await response.read()
        except TimeoutError:
            raise TimedOutError(f"Home Assistant did not answer {path}") from None
        except aiohttp.ClientError as error:
            raise _gone(error) from error

    def open(self, message: Json) -> "_Channel":
        """From a worker thread: send a command. It waits only if it has to connect."""
        socket = self._socket
        if socket is None or socket.closed:
            socket = asyncio.run_coroutine_threadsafe(self._reconnect(), self._loop).result()
        messages: Messages = queue.SimpleQueue()
        starting = self._start_on(socket, message, messages.put)
        return _Channel(self, asyncio.run_coroutine_threadsafe(starting, self._loop), messages)

    def rest(self, method: str, path: str, body: Any) -> tuple[int, str]:
        """From a worker thread: make a REST call."""
        status, content = self._wait_for(method, path, body)
        return status, content.decode("utf-8", "replace")

    def fetch(self, path: str) -> tuple[int, bytes]:
        """From a worker thread: get what is not text."""
        return self._wait_for("GET", path, None)

    def _wait_for(self, method: str, path: str, body: Any) -> tuple[int, bytes]:
        calling = self.request(method, path, body)
        return asyncio.run_coroutine_threadsafe(calling, self._loop).result()

    async def _reconnect(self) -> Socket:
        async with self._lock:
            return await self._connect()

    async def _connect(self) -> Socket:
        if self._socket and not self._socket.closed:
            return self._socket
        if self._refusal:  # every refused login counts towards a ban of the add-on's address
            raise self._refusal
        endpoint = self._endpoint = await self._locate()
        socket = None
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                socket = await self._session.ws_connect(
                    endpoint.websocket, ssl=endpoint.verify_tls, max_msg_size=MAX_REPLY_BYTES
                )
                await socket.receive_json()
                await socket.send_json({"type": "auth", "access_token": self._token})
                verdict = await socket.receive_json()
        except (aiohttp.ClientError, OSError, TypeError, ValueError) as error:
            if socket:
                await socket.close()
            if isinstance(error, aiohttp.WSServerHandshakeError) and error.status == 403:
                raise AuthError(
                    "Home Assistant refuses the add-on's address",
                    "Look for it in ip_bans.yaml.",
                    code="banned",
                ) from error
            raise _gone(error) from error
        if verdict.get("type") != "auth_ok":
            await socket.close()
            self._refusal = AuthError("Home Assistant refused the token")
            raise self._refusal
        self._socket = socket
        self._listeners = {}
        self.connections += 1
        self._reader = asyncio.create_task(self._read(socket, self._listeners))
        # First on the connection, so the zone is known before any other reply.
        await self._send(socket, {"type": "get_config"}, _note_zone)
        await self._send(socket, _CONFIG_CHANGES, self._on_config_change)
        return socket

    def _on_config_change(self, message: Json | HandrailError) -> None:
        if isinstance(message, dict) and message.get("type") == "event":
            self._asking_zone = asyncio.create_task(self._ask_zone())

    async def _ask_zone(self) -> None:
        with contextlib.suppress(HandrailError):
            _note_zone({"result": await self.ask("get_config")})

    @staticmethod
    async def _read(socket: Socket, listeners: dict[int, Deliver]) -> None:
        try:
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    message = json.loads(frame.data)
                    if deliver := listeners.get(message.get("id")):
                        deliver(message)
                    # A reply may be many megabytes; do not hold it until the next one.
                    del frame, message
        finally:
            await socket.close()
            for deliver in list(listeners.values()):
                deliver(_gone("it closed the connection"))
            listeners.clear()


class _Channel:
    def __init__(self, link: CoreLink, sent: Future[int], messages: Messages) -> None:
        self._link = link
        self._sent = sent
        self._messages = messages

    @property
    def id(self) -> int:
        return 0 if self._sent.exception() else self._sent.result()

    def next(self, timeout: float | None) -> Json | None:
        self._sent.result()
        try:
            message = self._messages.get(timeout=REPLY_SECONDS if timeout is None else timeout)
        except queue.Empty:
            if timeout is None:
                raise TimedOutError(f"Home Assistant was silent for {REPLY_SECONDS} s") from None
            return None
        if isinstance(message, HandrailError):
            raise message
        return message

    def close(self) -> None:
        forget = self._link.forget
        self._sent.add_done_callback(
            lambda sent: sent.cancelled() or sent.exception() or forget(sent.result())
        )

    # An operation that fails leaves the replies it had not read yet.
    __del__ = close


def _note_zone(message: Json | HandrailError) -> None:
    if isinstance(message, dict) and isinstance(config := message.get("result"), dict):
        ONLY_HOME.name = config.get("time_zone", "")


def _gone(reason: object) -> UnreachableError:
    return UnreachableError(
        f"The add-on cannot reach Home Assistant Core: {str(reason) or repr(reason)}",
        "Wait until Core is running again.",
        code="no_core",
    )
