"""Supervisor's reply envelope."""

from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from rig.errors import RigError
from rig.process import tail


class ApiError(RigError):
    """A failure with a status other than the usual 400."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def ok(data: Any = None) -> web.Response:
    """A successful reply."""
    return web.json_response({"result": "ok", "data": {} if data is None else data})


def logs(request: web.Request, log: Path, since: int = 0) -> web.Response:
    """The end of a log, as plain text."""
    return web.Response(text=tail(log, max(2, int(request.query.get("lines", 100))), since))


async def body(request: web.Request) -> dict[str, Any]:
    """The request's JSON, which may be left out."""
    try:
        return dict(await request.json() or {}) if await request.read() else {}
    except (ValueError, TypeError):
        raise RigError("Invalid json") from None


@web.middleware
async def envelope(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Turn a handler's failure into Supervisor's error reply."""
    try:
        return await handler(request)
    except RigError as error:
        status = error.status if isinstance(error, ApiError) else 400
        return web.json_response({"result": "error", "message": str(error)}, status=status)
