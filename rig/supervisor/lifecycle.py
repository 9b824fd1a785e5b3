"""What Supervisor does to an app: build, start, stop, remove, and restart after a crash."""

import asyncio
import contextlib
import time
from collections import defaultdict

import aiohttp

from rig.errors import RigError
from rig.supervisor import discovery
from rig.supervisor.apps import App
from rig.supervisor.replies import unexplained
from rig.supervisor.state import Supervisor

WATCHDOG_RESTARTS = 10
WATCHDOG_SECONDS = 30 * 60


async def install(supervisor: Supervisor, app: App) -> None:
    """Fetch the image. A failure leaves the empty data folder behind."""
    app.data_dir.mkdir(parents=True, exist_ok=True)
    await _fetch_image(supervisor, app)
    app.install()


async def update(supervisor: Supervisor, app: App) -> None:
    """The old version runs on until the new image is there."""
    await _fetch_image(supervisor, app)
    was_running = app.running
    await app.stop()
    app.version = app.config["version"]
    if was_running:
        await start(supervisor, app)


async def rebuild(supervisor: Supervisor, app: App) -> None:
    """The old image goes first, so after a failed build the app cannot start."""
    was_running = app.running
    await app.stop()
    app.has_image = False
    try:
        await _fetch_image(supervisor, app)
        supervisor.say("INFO", f"App '{app.slug}' successfully rebuilt")
    finally:
        if was_running:
            await start(supervisor, app)


async def start(supervisor: Supervisor, app: App) -> None:
    """Run the container. Whether the app then listens, or even stays up, is not awaited."""
    if not app.has_image:
        cause = f"Image {app.image} does not exist"
        supervisor.say("ERROR", f"Could not start container for app {app.slug}: {cause}")
        raise unexplained(f"with app {app.slug}", "app_unknown_error")
    await app.start()


async def stop(_supervisor: Supervisor, app: App) -> None:
    """Stop the container, if it runs."""
    await app.stop()


async def restart(supervisor: Supervisor, app: App) -> None:
    """Options are checked only after the stop, so bad ones leave the app stopped."""
    await app.stop()
    await start(supervisor, app)


async def uninstall(supervisor: Supervisor, app: App) -> None:
    """Remove the app, its data and its sidebar entry."""
    had_panel = app.settings.get("ingress_panel")
    await app.uninstall()
    for message in list(supervisor.discovery.values()):
        if message["addon"] == app.slug:
            discovery.remove(supervisor, message)
    if had_panel:
        await push_panel(supervisor, app)


async def push_panel(supervisor: Supervisor, app: App) -> None:
    """Have Core add or remove the sidebar entry. The caller never learns of a failure."""
    method = "POST" if app.settings.get("ingress_panel") else "DELETE"
    url = f"http://localhost/api/hassio_push/panel/{app.slug}"
    with contextlib.suppress(aiohttp.ClientError):
        async with supervisor.to_core.request(method, url):
            pass


async def watchdog(supervisor: Supervisor) -> None:
    """Start each watched app again when it ends by itself, but only so often."""
    restarts: dict[str, list[float]] = defaultdict(list)
    while True:
        await asyncio.sleep(0.2)
        for app in supervisor.installed():
            if not (app.settings.get("watchdog") and app.ended_by_itself):
                continue
            now = time.monotonic()
            recent = [then for then in restarts[app.slug] if now - then < WATCHDOG_SECONDS]
            if len(recent) < WATCHDOG_RESTARTS:
                restarts[app.slug] = [*recent, now]
                with contextlib.suppress(RigError):
                    await start(supervisor, app)


async def _fetch_image(supervisor: Supervisor, app: App) -> None:
    supervisor.say("INFO", f"Starting build for {app.image}")
    await asyncio.sleep(0.2)
    while app.slow:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    if not app.fault:
        app.has_image = True
        return
    if "image" in app.config:
        supervisor.say("ERROR", f"Could not pull image to update app {app.slug}: {app.fault}")
        raise unexplained(f"with app {app.slug}", "app_unknown_error")
    cause = f"Docker build failed for {app.image} (exit code 1). Build output:\n{app.fault}"
    supervisor.say("ERROR", cause)
    supervisor.say("ERROR", f"Could not build image for app {app.slug}: {cause}")
    raise unexplained(
        f"while trying to build the image for app {app.slug}", "app_build_failed_unknown_error"
    )
