"""Mark the waiting requests that could no longer run, so that nobody is offered to allow them."""

import asyncio
import contextlib
import time

from handrail_engine.errors import HandrailError
from handrail_engine.home import Home
from handrail_engine.protocol.reports import RequestStatus
from handrail_engine.secrecy.watch import FileWatch

from .gateway import Gateway

LOOK_SECONDS = 1
# Not every cause shows in a file: a state can change what a request reaches, and change it back.
ALL_AGAIN_SECONDS = 180
MARKED_AGAIN_SECONDS = 20
_REGISTRIES = [f".storage/core.{kind}_registry" for kind in ("entity", "device", "area", "label")]


class Freshness:
    """Judging is costly, so it is repeated only while something waits and the home has changed."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._files = FileWatch(ALL_AGAIN_SECONDS)
        self._seen: object = None
        self._marked_again = 0.0
        self._asked = asyncio.Event()

    def start(self) -> None:
        """Watch until the add-on stops."""
        self._gateway.approvals.listeners.append(self._heard)
        self._gateway.spawn(self._watch())

    def _heard(self, _request_id: str, status: RequestStatus) -> None:
        if status == RequestStatus.PENDING:
            self._asked.set()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            self._asked.clear()
            try:
                if not await self._look():
                    await self._asked.wait()
            except HandrailError:  # Core is away, or the home is in the middle of a change
                self._seen = None
                await asyncio.sleep(MARKED_AGAIN_SECONDS)

    async def _look(self) -> bool:
        """Judge again what is due; say whether anything waits."""
        gateway = self._gateway
        columns = "id, json_extract(view, '$.outdated') AS outdated"
        waiting = gateway.store.requests("status = 'pending' ORDER BY number", columns=columns)
        if not waiting:
            return False
        due = []
        if await gateway.addon.run(gateway.addon.own_caller(), self._has_changed):
            due = waiting
        elif time.monotonic() >= self._marked_again:
            due = [row for row in waiting if row["outdated"]]
        for row in due:
            await gateway.approvals.look_again(row["id"])
        if due:
            self._marked_again = time.monotonic() + MARKED_AGAIN_SECONDS
        return True

    def _has_changed(self, home: Home) -> bool:
        gateway = self._gateway
        now = (home.journal.version(), gateway.policy.text, gateway.addon.link.connections)
        if now == self._seen and not self._files.is_due():
            return False
        self._seen = now
        with self._files.reading(gateway.addon.folder.root) as names:
            names.extend(["configuration.yaml", *_REGISTRIES])
            with contextlib.suppress(HandrailError):
                names.extend(home.tree.files)
        return True
