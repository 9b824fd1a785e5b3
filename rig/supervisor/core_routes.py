"""`/core`: describe, check, stop and start Core, and read its log."""

import re

from aiohttp import web

from rig.errors import RigError
from rig.process import LOOPBACK
from rig.supervisor.replies import body, logs, ok
from rig.supervisor.state import SUPERVISOR

routes = web.RouteTableDef()
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@routes.get("/core/info")
async def _info(request: web.Request) -> web.Response:
    core = request.app[SUPERVISOR].core
    return ok(
        {
            "version": core.version,
            "version_latest": core.version,
            "update_available": False,
            "machine": "qemux86-64",
            "arch": "amd64",
            "image": "homeassistant",
            "ip_address": LOOPBACK,
            "port": core.port,
            "ssl": False,
            "boot": True,
            "watchdog": True,
            "audio_input": None,
            "audio_output": None,
            "backups_exclude_database": False,
            "duplicate_log_file": False,
        }
    )


@routes.post("/core/start")
async def _start(request: web.Request) -> web.Response:
    await request.app[SUPERVISOR].core.start()
    return ok()


@routes.post("/core/stop")
async def _stop(request: web.Request) -> web.Response:
    await request.app[SUPERVISOR].core.stop()
    return ok()


@routes.post("/core/restart")
async def _restart(request: web.Request) -> web.Response:
    safe_mode = bool((await body(request)).get("safe_mode"))
    await request.app[SUPERVISOR].core.restart(safe_mode=safe_mode)
    return ok()


@routes.post("/core/check")
async def _check(request: web.Request) -> web.Response:
    code, output = await request.app[SUPERVISOR].core.check()
    if code or "homeassistant.util.yaml" in output:
        raise RigError(_COLOUR.sub("", output))
    return ok()


@routes.get("/core/logs/latest")
async def _latest_logs(request: web.Request) -> web.Response:
    core = request.app[SUPERVISOR].core
    if "lines" in request.query:
        return logs(request, core.log, core.last_start)
    return web.Response(body=core.log.read_bytes()[core.last_start :], content_type="text/plain")


@routes.get("/core/logs")
async def _logs(request: web.Request) -> web.Response:
    return logs(request, request.app[SUPERVISOR].core.log)
