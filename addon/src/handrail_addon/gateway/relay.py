"""Home Assistant's WebSocket protocol for agents: a few reads, masked, and nothing else."""

import asyncio
from contextlib import suppress

from aiohttp import WSMsgType, web

from handrail_addon.web import parse_request
from handrail_engine.errors import AuthError, HandrailError, LimitError, RefusedError
from handrail_engine.util.json import Json, encode

from .gateway import Gateway

_READS = frozenset(
    {"get_config", "get_services", "get_states", "config/entity_registry/get_entries"}
    | {"config/entity_registry/list_for_display", "config/area_registry/list"}
    | {"config/floor_registry/list", "config/label_registry/list", "config/device_registry/list"}
)
_SUBSCRIPTIONS = frozenset({"subscribe_entities", "subscribe_events"})
RELAYED = _READS | _SUBSCRIPTIONS
_GARBLED = (ValueError, TypeError, KeyError, OverflowError, RecursionError, LimitError, OSError)
AUTH_SECONDS = 10
MAX_OPEN = 64
MAX_BACKLOG = 2048
MAX_FRAME = 2**20


class Relay:
    """One agent's connection. Its commands share the add-on's link, under other ids."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._link = gateway.addon.link
        self._socket = web.WebSocketResponse(max_msg_size=MAX_FRAME, heartbeat=55)
        self._token = ""
        self._out: asyncio.Queue[Json | None] = asyncio.Queue()
        # The agent's id of each open command, and the link's.
        self._open: dict[int, int] = {}
        self._siblings: dict[int, dict[int, int]] = {}
        self._subscribed: set[int] = set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        """Relay until either side ends it."""
        socket = self._socket
        await socket.prepare(request)
        writer = None
        try:
            await socket.send_json({"type": "auth_required"})
            self._token = str((await socket.receive_json(timeout=AUTH_SECONDS))["access_token"])
            self._siblings = self._gateway.relayed[self._gateway.agent_of(self._token)]
            self._siblings[id(self)] = self._open
            await socket.send_json({"type": "auth_ok"})
            writer = asyncio.create_task(self._write())
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._command(parse_request(frame.data))
        except AuthError as error:
            await socket.send_json({"type": "auth_invalid", **error.to_json()})
        except _GARBLED:
            await socket.close(message=b"That is not Home Assistant's protocol")
        finally:
            self._siblings.pop(id(self), None)
            if writer:
                writer.cancel()
            self._gateway.spawn(self._drop(list(self._open)))
        return socket

    async def _command(self, message: Json) -> None:
        number = int(message["id"])
        kind = str(message["type"])
        agent = self._gateway.agent_of(self._token)
        answer: Json = {"id": number, "type": "result", "success": True, "result": None}
        try:
            if kind == "unsubscribe_events":
                await self._drop([int(message["subscription"])])
            elif kind == "auth/current_user":
                answer["result"] = {"name": agent, "is_admin": False}
            elif kind in RELAYED:
                self._gateway.count(agent, "reads_per_minute")
                await self._forward(number, message)
                return
            else:
                raise RefusedError(f"An agent may not use {kind[:80]}")
        except HandrailError as error:
            code = "refused" if isinstance(error, RefusedError) else error.code
            answer |= {"success": False, "error": {"code": code, "message": error.message}}
        self._put(answer)

    async def _forward(self, number: int, message: Json) -> None:
        if sum(map(len, self._siblings.values())) >= MAX_OPEN or number in self._open:
            raise LimitError(f"An agent may have {MAX_OPEN} commands open, each with its own id")
        lasting = message["type"] in _SUBSCRIPTIONS

        def deliver(reply: Json | HandrailError) -> None:
            if isinstance(reply, HandrailError):
                self._put(None)
            else:
                self._put(without_cores_words(reply) | {"id": number})
            if not lasting:
                self._link.forget(self._open.pop(number, 0))

        self._open[number] = await self._link.start(message, deliver)
        if lasting:
            self._subscribed.add(number)

    def _put(self, message: Json | None) -> None:
        """None ends the connection; so does an agent that reads too slowly."""
        if (waiting := self._out.qsize()) <= MAX_BACKLOG:
            self._out.put_nowait(message if waiting < MAX_BACKLOG else None)

    async def _write(self) -> None:
        with suppress(AuthError, ConnectionError):
            while message := await self._out.get():
                self._gateway.agent_of(self._token)  # a revoked agent's subscriptions end too
                await self._socket.send_str(await asyncio.to_thread(self._masked, message))
        await self._socket.close()

    def _masked(self, message: Json) -> str:
        return encode(masked_reply(self._gateway, message))

    async def _drop(self, numbers: list[int]) -> None:
        for number in numbers:
            own = self._open.pop(number, 0)
            self._link.forget(own)
            if number in self._subscribed and self._link.connected:
                self._subscribed.discard(number)
                ending = {"type": "unsubscribe_events", "subscription": own}
                with suppress(HandrailError):
                    self._link.forget(await self._link.start(ending, lambda _: None))


def without_cores_words(reply: Json) -> Json:
    """The words of Core's refusal would repeat the agent's, and so confirm a guess."""
    if "error" not in reply:
        return reply
    refusal = {"code": reply["error"].get("code"), "message": "Home Assistant refused it"}
    return reply | {"error": refusal}


def masked_reply(gateway: Gateway, message: Json) -> Json:
    """From a worker thread: a result or an event, as an agent may see it."""
    parts = message.keys() & {"result", "event"}
    return message | {part: gateway.masked(message[part]) for part in parts}
