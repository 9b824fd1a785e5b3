"""The host, as Core's hassio integration asks about it at start-up: healthy and up to date."""

from typing import Any

from aiohttp import web

from rig.errors import RigError
from rig.process import LOOPBACK
from rig.supervisor.replies import body, logs, ok
from rig.supervisor.state import SUPERVISOR

routes = web.RouteTableDef()
VERSION = "2026.12.0"
_SHARED = {"arch": "amd64", "channel": "stable", "logging": "info", "supported": True}
_FIXED: dict[str, dict[str, Any]] = {
    "/supervisor/ping": {},
    "/supervisor/info": {
        **_SHARED,
        "version": VERSION, "version_latest": VERSION, "update_available": False, "healthy": True,
        "ip_address": LOOPBACK, "timezone": "UTC", "debug": False, "debug_block": False,
        "diagnostics": False, "auto_update": True, "country": None, "detect_blocking_io": False,
        "feature_flags": {},
    },
    "/os/info": {
        **dict.fromkeys(("version", "version_latest", "version_pending", "board", "boot")),
        "data_disk": None, "update_available": False, "boot_slots": {},
    },
    "/host/info": {
        **dict.fromkeys((
            "agent_version", "apparmor_version", "boot_timestamp", "broadcast_llmnr",
            "broadcast_mdns", "chassis", "cpe", "deployment", "disk_life_time", "dt_synchronized",
            "dt_utc", "kernel", "llmnr_hostname", "operating_system", "startup_time", "use_ntp",
            "virtualization",
        )),
        "disk_free": 24.0, "disk_total": 32.0, "disk_used": 8.0, "features": [],
        "hostname": "homeassistant", "timezone": "UTC",
    },
    "/network/info": {
        "interfaces": [], "host_internet": False, "supervisor_internet": False,
        "docker": {
            "interface": "hassio", "address": "127.0.0.0/8", "gateway": LOOPBACK, "dns": LOOPBACK,
        },
    },
    "/resolution/info": {
        "checks": [], "issues": [], "suggestions": [], "unhealthy": [], "unsupported": [],
    },
    "/mounts": {"default_backup_mount": None, "mounts": []},
}  # fmt: skip


async def _fixed(request: web.Request) -> web.Response:
    return ok(_FIXED[request.path])


for _path in _FIXED:
    routes.get(_path)(_fixed)


@routes.get("/info")
async def _info(request: web.Request) -> web.Response:
    return ok(
        {
            **_SHARED,
            **dict.fromkeys(("hassos", "operating_system", "machine_id")),
            "supervisor": VERSION,
            "homeassistant": request.app[SUPERVISOR].core.version,
            "docker": "none",
            "hostname": "homeassistant",
            "features": [],
            "machine": "qemux86-64",
            "state": "running",
            "supported_arch": ["amd64"],
            "timezone": "UTC",
        }
    )


@routes.get("/supervisor/logs")
async def _logs(request: web.Request) -> web.Response:
    return logs(request, request.app[SUPERVISOR].log)


@routes.post("/supervisor/options")
async def _options(request: web.Request) -> web.Response:
    await body(request, dict.fromkeys(("country", "diagnostics", "timezone"), object))
    return ok()


@routes.post("/reload_updates")
async def _accept(_request: web.Request) -> web.Response:
    return ok()


@routes.post("/supervisor/update")
async def _update(_request: web.Request) -> web.Response:
    raise RigError(f"No supervisor update available - {VERSION}")
