"""`/discovery`: an app announces a service, and Core is told to come and read it."""

import asyncio
import contextlib
import uuid
from typing import Any

import aiohttp
import voluptuous as vol
from aiohttp import web

from rig.supervisor.replies import ApiError, body, ok
from rig.supervisor.roles import caller
from rig.supervisor.state import SUPERVISOR, Supervisor

routes = web.RouteTableDef()
_API = "http://localhost/api"
_pushes: set[asyncio.Task[None]] = set()


@routes.get("/discovery")
async def _list(request: web.Request) -> web.Response:
    supervisor = request.app[SUPERVISOR]
    running = [app.slug for app in supervisor.installed() if app.running]
    messages = [each for each in supervisor.discovery.values() if each["addon"] in running]
    return ok({"discovery": messages, "services": {}})


@routes.post("/discovery")
async def _announce(request: web.Request) -> web.Response:
    supervisor, app = request.app[SUPERVISOR], caller(request)
    sent = await body(request, {vol.Required("service"): str, vol.Required("config"): dict})
    if app is None or sent["service"] not in app.config.get("discovery", ()):
        raise ApiError("Apps must list services they provide via discovery in their config!", 403)
    message = {"addon": app.slug, "uuid": uuid.uuid4().hex, **sent}
    for earlier in supervisor.discovery.values():
        if (earlier["addon"], earlier["service"]) == (app.slug, sent["service"]):
            message["uuid"] = earlier["uuid"]
    if supervisor.discovery.get(message["uuid"]) != message:
        supervisor.discovery[message["uuid"]] = message
        _tell_core(supervisor, "POST", message)
    return ok({"uuid": message["uuid"]})


@routes.get("/discovery/{uuid}")
async def _get(request: web.Request) -> web.Response:
    return ok(_named(request))


@routes.delete("/discovery/{uuid}")
async def _withdraw(request: web.Request) -> web.Response:
    message, app = _named(request), caller(request)
    if app is None or app.slug != message["addon"]:
        raise ApiError("Can't remove discovery message", 403)
    remove(request.app[SUPERVISOR], message)
    return ok()


def remove(supervisor: Supervisor, message: dict[str, Any]) -> None:
    """Drop an announcement, at which Core deletes its entry."""
    del supervisor.discovery[message["uuid"]]
    _tell_core(supervisor, "DELETE", message)


def _named(request: web.Request) -> dict[str, Any]:
    message = request.app[SUPERVISOR].discovery.get(request.match_info["uuid"])
    if message is None:
        raise ApiError("Discovery message not found", 404)
    return message


def _tell_core(supervisor: Supervisor, method: str, message: dict[str, Any]) -> None:
    """The app is answered first, and never learns that Core was not running."""

    async def push() -> None:
        notice = {key: value for key, value in message.items() if key != "config"}
        url = f"{_API}/hassio_push/discovery/{message['uuid']}"
        with contextlib.suppress(aiohttp.ClientError):
            async with supervisor.to_core.get(f"{_API}/core/state") as reply:
                if not reply.ok or (await reply.json())["state"] != "RUNNING":
                    return
            (await supervisor.to_core.request(method, url, json=notice)).release()

    task = asyncio.create_task(push())
    _pushes.add(task)
    task.add_done_callback(_pushes.discard)
