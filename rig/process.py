"""Child processes that cannot outlive the rig, and the ports they listen on."""

import asyncio
import contextlib
import os
import random
import signal
import socket
import subprocess
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from rig.errors import RigError

LOOPBACK = "127.0.0.1"
# `read` returns when our end of the pipe closes, however we die.
_REAPER = 'read -r _; kill -s KILL -- "-$0" 2>/dev/null'
_NOT_INHERITED = ("SUPERVISOR", "HASSIO", "HA_", "COMPANION_", "GATEWAY_")


class Process:
    """A process group that logs to a file and, like a container, ends with its leader."""

    def __init__(self, command: Sequence[str | Path], env: Mapping[str, str], log: Path) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self.log = log
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command,
                env={**inherited, "PYTHONUNBUFFERED": "1", **env},
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.pid = self._child.pid
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER, str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @property
    def exit_code(self) -> int | None:
        """None while it runs."""
        code = self._child.poll()
        if code is not None and self._reaper.returncode is None:
            self._reaper.communicate()
        return code

    async def wait(self) -> int:
        """Wait for it to end."""
        while True:
            if (code := self.exit_code) is not None:
                return code
            await asyncio.sleep(0.05)

    async def stop(self, grace: float) -> int:
        """SIGTERM, then SIGKILL after `grace` seconds; with no grace, SIGKILL at once."""
        if grace:
            self._child.send_signal(signal.SIGTERM)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.wait(), grace)
        self._child.kill()
        return await self.wait()

    async def until(self, ready: Callable[[], Awaitable[bool]], what: str, limit: float) -> None:
        """Wait for `ready`; if the process dies or time runs out, fail with the end of its log."""
        deadline = time.monotonic() + limit
        while not await ready():
            if (code := self.exit_code) is not None:
                raise RigError(f"{what} exited with code {code}:\n{tail(self.log, 30)}")
            if time.monotonic() > deadline:
                raise RigError(f"{what} was not ready after {limit:g} s:\n{tail(self.log, 30)}")
            await asyncio.sleep(0.1)


def tail(log: Path, lines: int, since: int = 0) -> str:
    """The last lines of a log, from the byte `since` on. Only its end is read."""
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(since, log.stat().st_size - max(lines, 1000) * 1024))
        return b"".join(deque(file, lines)).decode(errors="replace")


class Ports:
    """Loopback ports that stay ours while their server is down."""

    def __init__(self) -> None:
        self._held = contextlib.ExitStack()

    def take(self) -> int:
        """A free port below the ephemeral range; its UDP twin is held to keep other rigs off it."""
        for port in random.SystemRandom().sample(range(20000, 32000), 200):
            claim = self._held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            with contextlib.suppress(OSError), socket.socket() as probe:
                claim.bind((LOOPBACK, port))
                probe.bind((LOOPBACK, port))
                return port
        raise RigError("found no free loopback port")

    def close(self) -> None:
        """Give them all back."""
        self._held.close()
