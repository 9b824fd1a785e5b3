"""The HTTP boundary: bodies in, JSON out, and errors turned into replies."""

import json
import logging
from collections.abc import Iterable
from typing import Any

import voluptuous as vol
from aiohttp import web
from aiohttp.typedefs import Handler

from handrail_engine import __version__
from handrail_engine.errors import HandrailError, LimitError, NotFoundError, UsageError
from handrail_engine.protocol.wire import (
    MAX_REQUEST_BYTES,
    MAX_REQUEST_NESTING,
    PROTOCOL,
    PROTOCOL_HEADER,
    UPDATE_ADDON,
    UPDATE_CLIENT,
    VERSION_HEADER,
    ZONE_HEADER,
    is_misunderstanding,
)
from handrail_engine.util.json import Json, encode
from handrail_engine.util.zones import ONLY_HOME

_LOGGER = logging.getLogger(__name__)
_COMPRESS_FROM = 1024
_TOO_DEEP = f"The request is nested too deeply; the limit is {MAX_REQUEST_NESTING} levels"

CHANGE_ID = vol.Match(r"[0-9a-f]{8,32}\Z")
EDITS = [{vol.Required("op"): str, vol.Required("params"): {str: object}}]
QUERY = vol.Schema({vol.Required("name"): str, vol.Optional("params", default=dict): {str: object}})
PLAN = vol.Schema({vol.Required("edits"): EDITS})
APPLY = PLAN.extend({vol.Required("id"): CHANGE_ID, vol.Optional("plan", default=""): str})
OUTCOME = vol.Schema({vol.Required("id"): CHANGE_ID})


def _containers_in(parents: list[Any]) -> list[Any]:
    """The mappings and lists that lie one level deeper."""
    containers = []
    for parent in parents:
        containers += [child for child in _children(parent) if isinstance(child, dict | list)]
    return containers


def parse_request(text: str | bytes) -> Any:
    """JSON from a caller, unless it is nested more deeply than the code behind can follow."""
    value = json.loads(text)
    level = [value]
    for _ in range(MAX_REQUEST_NESTING):
        level = _containers_in(level)
        if not level:
            return value
    raise LimitError(_TOO_DEEP)


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


async def read_bytes(request: web.Request) -> bytes:
    """A request's body."""
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise LimitError(f"A request may hold {MAX_REQUEST_BYTES // 2**20} MiB at most") from None
    except ConnectionError:
        raise UsageError("Bad request: its sender hung up") from None


async def read_body(request: web.Request, schema: vol.Schema) -> Json:
    """A request's JSON, once it fits the schema."""
    return checked_body(await read_bytes(request), schema)


def checked_body(text: str | bytes, schema: vol.Schema) -> Json:
    """A caller's JSON, once it fits the schema."""
    try:
        value = parse_request(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # lone surrogates, NaN
        body: Json = schema(value)
    except ValueError as error:
        raise UsageError(f"Bad request: {error}") from None
    return body


def reply(request: web.Request, value: Any, status: int = 200) -> web.Response:
    """A JSON reply that names the add-on's version."""
    body = encode(value).encode()
    response = web.Response(
        body=body,
        status=status,
        content_type="application/json",
        headers={
            VERSION_HEADER: __version__,
            ZONE_HEADER: ONLY_HOME.name,
            "Cache-Control": "no-store",
        },
    )
    # Core compresses what it relays.
    if len(body) > _COMPRESS_FROM and "X-Ingress-Path" not in request.headers:
        response.enable_compression()
    return response


@web.middleware
async def errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The one place where an error becomes HTTP."""
    failure: HandrailError
    try:
        _require_protocol(request)
        return await handler(request)
    except HandrailError as error:
        failure = error
    except vol.Invalid as error:
        failure = UsageError(f"Bad request: {error}")
    except RecursionError:
        failure = LimitError(_TOO_DEEP)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed):
        failure = NotFoundError(f"The add-on has no route {request.method} {request.path}")
    except web.HTTPException:
        raise
    except Exception as error:
        _LOGGER.exception("%s failed", request.path)
        crash = HandrailError(
            f"The add-on failed with {type(error).__name__}",
            "See `handrail companion logs`, and report it.",
            code="internal",
        )
        return reply(request, crash.to_wire(), 500)
    if is_misunderstanding(failure) and _is_from_first_release(request):
        failure.hint = UPDATE_CLIENT
    return reply(request, failure.to_wire(), failure.status)


def _is_from_first_release(request: web.Request) -> bool:
    """The command of 0.1 sent no User-Agent, and cannot tell by itself that it is the older."""
    is_named = request.headers.get("User-Agent", "").startswith("handrail/")
    return request.headers.get(PROTOCOL_HEADER) == str(PROTOCOL) and not is_named


def _require_protocol(request: web.Request) -> None:
    theirs = request.headers.get(PROTOCOL_HEADER, str(PROTOCOL))
    if theirs != str(PROTOCOL):
        is_newer = theirs.isdecimal() and int(theirs[:9]) > PROTOCOL
        raise UsageError(
            f"This client cannot work with add-on {__version__}",
            UPDATE_ADDON if is_newer else UPDATE_CLIENT,
            code="version_mismatch",
        )
