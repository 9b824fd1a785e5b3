"""What the stand-in's routes share."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

from rig.core import Core
from rig.errors import RigError
from rig.supervisor.apps import App

_COLOURS = {"INFO": 32, "ERROR": 31}


@dataclass
class Session:
    """An ingress session; it belongs to a user, not to an app."""

    user: dict[str, Any] | None
    expires: float


@dataclass
class SavedApp:
    """An app inside a backup; `data` is an archive of its data folder."""

    data: bytes
    options: dict[str, Any]
    settings: dict[str, Any]
    version: str | None
    running: bool


@dataclass
class Backup:
    """An archive, and what `/backups/SLUG/info` says of it. It is not really encrypted."""

    info: dict[str, Any]
    data: bytes
    password: str | None
    apps: dict[str, SavedApp]


@dataclass
class Supervisor:
    """Core, the table of apps, and the connections to both."""

    core: Core
    url: str
    log: Path
    to_core: aiohttp.ClientSession
    to_apps: aiohttp.ClientSession
    apps: dict[str, App] = field(default_factory=dict)
    # The URL of each store repository, by slug.
    repositories: dict[str, str] = field(default_factory=lambda: {"core": "core", "local": "local"})
    sessions: dict[str, Session] = field(default_factory=dict)
    jobs: dict[str, dict[str, Any]] = field(default_factory=dict)
    backups: dict[str, Backup] = field(default_factory=dict)
    # What apps have announced, by uuid.
    discovery: dict[str, dict[str, Any]] = field(default_factory=dict)
    # While this is set, each new backup fails with it as the reason.
    backup_fault: str = ""
    # While this is set, such as to "system is not healthy", no build or backup may begin.
    unfit: str = ""
    # While this is set, Core is said to migrate its database, and may not be stopped.
    migrating: bool = False
    # What Core has said of itself through `/core/options`.
    core_options: dict[str, Any] = field(default_factory=dict)
    # Installs wait for each other; a job of a group that is busy is refused.
    install_queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    busy_groups: set[str] = field(default_factory=set)
    core_token: str = field(default_factory=lambda: secrets.token_hex(56))

    def installed(self) -> list[App]:
        """The apps that are not merely in the store."""
        return [app for app in self.apps.values() if app.installed]

    def app_with_token(self, token: str | None) -> App | None:
        """The app that was started with this SUPERVISOR_TOKEN."""
        return next((app for app in self.installed() if token and app.token == token), None)

    def say(self, level: str, message: str) -> None:
        """Add a record, which may have several lines, to Supervisor's own log."""
        now = datetime.now(UTC).isoformat(" ", "milliseconds").removesuffix("+00:00")
        record = f"{now} {level} (MainThread) [supervisor.apps.app] {message}"
        with self.log.open("a") as log:
            log.write(f"\x1b[{_COLOURS[level]}m{record}\x1b[0m\n")

    def require_fit(self, job: str) -> None:
        """Refuse a job on a system that is unhealthy, offline or short of space."""
        if self.unfit:
            raise RigError(f"'{job}' blocked from execution, {self.unfit}")

    def require_idle(self, group: str) -> None:
        """Refuse a job while another of its group runs."""
        if group in self.busy_groups:
            raise RigError(f"Another job is running for job group {group}")

    @contextlib.contextmanager
    def alone(self, group: str) -> Iterator[None]:
        """Be the one job of a group."""
        self.require_idle(group)
        self.busy_groups.add(group)
        try:
            yield
        finally:
            self.busy_groups.remove(group)


SUPERVISOR = web.AppKey("supervisor", Supervisor)
