"""`/backups`: archives of the config folder and of apps' data, kept in memory."""

import asyncio
import copy
import io
import secrets
import shutil
import tarfile
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

import aiohttp
import voluptuous as vol
from aiohttp import web

from rig.errors import RigError
from rig.supervisor.apps import App
from rig.supervisor.core_proxy import ask_core
from rig.supervisor.jobs import Job
from rig.supervisor.replies import ApiError, body, ok
from rig.supervisor.state import SUPERVISOR, Backup, SavedApp, Supervisor
from rig.supervisor.system import VERSION

routes = web.RouteTableDef()
_GROUP = "backup_manager"
_DATABASE = ("home-assistant_v?.db", "home-assistant_v?.db-wal")
_NEVER_SAVED = ("*.db-shm", "*.corrupt.*", "*.log", "*.log.*", "backups/*.tar", "tts/*", ".cache/*")
_RESTORE_FIELDS = {
    **dict.fromkeys(("addons", "background", "homeassistant", "location", "password"), object),
    "folders": [vol.In(["addons/local", "homeassistant", "media", "share", "ssl"])],
}
_CREATE_FIELDS = _RESTORE_FIELDS | dict.fromkeys(
    ("compressed", "extra", "filename", "homeassistant_exclude_database", "name"), object
)
_RESTORE_JOB = "SUPERVISOR_RESTORE_JOB_ID"


def _find(request: web.Request) -> Backup:
    if backup := request.app[SUPERVISOR].backups.get(request.match_info["slug"]):
        return backup
    raise ApiError("Backup does not exist", 404)


def _pack(folder: Path, left_out: tuple[str, ...] = ()) -> bytes:
    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if any(map(PurePath(member.name).match, left_out)) else member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(folder.iterdir()):
            archive.add(path, path.name, filter=wanted)
    return buffer.getvalue()


def _unpack(data: bytes, folder: Path, spared: tuple[str, ...] = ()) -> None:
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif not any(map(path.match, spared)):
            path.unlink()
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        archive.extractall(folder, filter="tar")


@routes.get("/backups")
async def _list(request: web.Request) -> web.Response:
    shared = ("slug", "name", "date", "type", "location_attributes", "compressed")
    rows = []
    for backup in request.app[SUPERVISOR].backups.values():
        content = {
            "homeassistant": backup.info["homeassistant"] is not None,
            "addons": list(backup.apps),
            "folders": backup.info["folders"],
        }
        rows.append({key: backup.info[key] for key in shared} | {"content": content})
    return ok({"backups": rows})


@routes.get("/backups/{slug}/info")
async def _info(request: web.Request) -> web.Response:
    return ok(_find(request).info)


@routes.get("/backups/{slug}/download")
async def _download(request: web.Request) -> web.Response:
    return web.Response(body=_find(request).data, content_type="application/tar")


@routes.delete("/backups/{slug}")
async def _delete(request: web.Request) -> web.Response:
    del request.app[SUPERVISOR].backups[_find(request).info["slug"]]
    return ok()


@routes.post("/backups/new/partial")
async def _create(request: web.Request) -> web.Response:
    supervisor, asked = request.app[SUPERVISOR], await body(request, _CREATE_FIELDS)
    _require_local(asked.get("location"))
    _require_thawed(supervisor, "BackupManager.do_backup_partial")
    supervisor.require_fit("BackupManager.do_backup_partial")
    job = Job(supervisor, "backup_manager_partial_backup", secrets.token_hex(4), kept=True)

    async def work() -> None:
        with supervisor.alone(_GROUP):
            await _back_up(supervisor, job, asked)

    if asked.get("background"):
        await job.run(work, background=True)
        return ok({"job_id": job.id})
    try:
        await job.run(work)
    except RigError:
        raise RigError(
            f"An error occurred while making backup, check job '{job.id}' or supervisor logs"
            " for details"
        ) from None
    return ok({"job_id": job.id, "slug": job.data["reference"]})


def _require_thawed(supervisor: Supervisor, job: str) -> None:
    """The system is frozen while a backup or a restore runs."""
    if _GROUP in supervisor.busy_groups:
        raise RigError(f"'{job}' blocked from execution, system is not running - freeze")


def _require_local(location: str | list[str | None] | None) -> None:
    for name in location if isinstance(location, list) else [location]:
        if name not in (None, ".local", ".cloud_backup"):
            raise ApiError(f"No mount exists with name '{name}'", 404, "mount_not_found_error")


async def _back_up(supervisor: Supervisor, job: Job, asked: dict[str, Any]) -> None:
    slug, wanted = job.data["reference"], asked.get("addons") or ()
    await job.update(stage="home_assistant")
    if supervisor.backup_fault:
        raise RigError(supervisor.backup_fault)
    without_database = bool(asked.get("homeassistant_exclude_database"))
    data = await _save_core(supervisor, _DATABASE if without_database else ())
    await job.update(stage="addons")
    saving, saved, listed = job.child("backup_store_apps"), {}, []
    for app in supervisor.installed():
        if wanted != "ALL" and app.slug not in wanted:
            continue
        saving.child("backup_app_save", app.slug, app.fault)
        if not app.fault:
            saved[app.slug] = await _save_app(app)
            name, version = app.config["name"], str(app.version)
            listed.append({"slug": app.slug, "name": name, "version": version, "size": 0.0})
    await job.update(stage="finishing_file")
    local_copy = {"protected": bool(asked.get("password")), "size_bytes": len(data)}
    info = {
        "slug": slug,
        "name": asked.get("name", ""),
        "date": datetime.now(UTC).isoformat(),
        "type": "partial",
        "location_attributes": {".local": local_copy},
        "compressed": True,
        "supervisor_version": VERSION,
        "homeassistant": supervisor.core.version if asked.get("homeassistant") else None,
        "homeassistant_exclude_database": without_database,
        "addons": listed,
        "repositories": [],
        "folders": asked.get("folders") or [],
        "extra": asked.get("extra") or {},
    }
    supervisor.backups[slug] = Backup(info, data, asked.get("password"), saved)


async def _save_core(supervisor: Supervisor, left_out: tuple[str, ...]) -> bytes:
    """Core locks its database meanwhile, so without Core there is no backup."""
    try:
        await ask_core(supervisor, "backup/start")
    except aiohttp.ClientError as error:
        raise RigError(f"Preparing backup of Home Assistant Core failed. {error}") from None
    try:
        return await asyncio.to_thread(_pack, supervisor.core.config_dir, _NEVER_SAVED + left_out)
    finally:
        await ask_core(supervisor, "backup/end")


async def _save_app(app: App) -> SavedApp:
    data = await asyncio.to_thread(_pack, app.data_dir, tuple(app.config.get("backup_exclude", ())))
    options, settings = copy.deepcopy((app.saved_options, app.settings))
    return SavedApp(data, options, settings, app.version, app.running)


@routes.post("/backups/{slug}/restore/partial")
async def _restore(request: web.Request) -> web.Response:
    supervisor, backup = request.app[SUPERVISOR], _find(request)
    asked = await body(request, _RESTORE_FIELDS)
    _require_thawed(supervisor, "BackupManager.do_restore_partial")
    supervisor.require_fit("BackupManager.do_restore_partial")
    if backup.password and asked.get("password") != backup.password:
        raise RigError(f"Invalid password for backup {backup.info['slug']}")
    if asked.get("homeassistant") and backup.info["homeassistant"] is None:
        raise RigError("No Home Assistant Core data inside the backup")
    job = Job(supervisor, "backup_manager_partial_restore", backup.info["slug"], kept=True)

    async def work() -> None:
        with supervisor.alone(_GROUP):
            await _put_back(supervisor, job, backup, asked)

    background = bool(asked.get("background"))
    await job.run(work, background=background)
    parts = [part for child in job.data["child_jobs"] for part in child["child_jobs"]]
    if not background and any(part["errors"] for part in parts):
        raise RigError(
            f"An error occurred during restore of {backup.info['slug']}, check job '{job.id}'"
            " or supervisor logs for details"
        )
    return ok({"job_id": job.id})


async def _put_back(
    supervisor: Supervisor, job: Job, backup: Backup, asked: dict[str, Any]
) -> None:
    core = supervisor.core
    if asked.get("homeassistant"):
        await job.update(stage="home_assistant")
        await core.stop()
        spared = _DATABASE if backup.info["homeassistant_exclude_database"] else ()
        await asyncio.to_thread(_unpack, backup.data, core.config_dir, spared)
    restoring = job.child("backup_restore_apps")
    for slug in asked.get("addons") or ():
        app = supervisor.apps.get(slug)
        if app is None or app.fault or slug not in backup.apps:
            restoring.child("backup_app_restore", slug, f"Can't restore backup {slug}")
        else:
            await _restore_app(app, backup.apps[slug])
            restoring.child("backup_app_restore", slug)
    if asked.get("homeassistant"):
        job.data["stage"] = "await_home_assistant_restart"
        core.env[_RESTORE_JOB] = job.id
        try:
            await core.start()
        finally:
            del core.env[_RESTORE_JOB]


async def _restore_app(app: App, saved: SavedApp) -> None:
    await app.stop()
    if not app.installed:
        app.install()
    await asyncio.to_thread(_unpack, saved.data, app.data_dir)
    app.saved_options, app.settings = copy.deepcopy((saved.options, saved.settings))
    app.version = saved.version
    if saved.running:
        await app.start()
