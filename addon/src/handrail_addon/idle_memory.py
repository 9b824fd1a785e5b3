"""Give memory back when the add-on falls idle: it shares a small board with Home Assistant."""

import asyncio
import ctypes
import gc

from handrail_engine.home.kept_registry import KeptRegistry
from handrail_engine.tree import Folder
from handrail_engine.util import caches

IDLE_SECONDS = 10
# The parsed config makes the next command quick, so it stays for as long as somebody is at work.
FORGET_SECONDS = 300
# Objects made since the last collection. A job makes a great many and drops them all again, so
# collecting while it runs finds nothing, slows it, and makes big homes quadratic.
_BETWEEN_JOBS = 30_000
_WITHIN_A_JOB = 500_000
# A config that a change replaces is old garbage, which only a full collection finds. One is due
# when the old objects have grown by this share since the last.
_GROWTH = 0.2
# Long enough for a job's reply to be sent.
_AFTER_REPLY_SECONDS = 0.02


class Tidier:
    """Told of each job. One that needs nothing that is kept, such as a poll, postpones nothing."""

    def __init__(self, folder: Folder, registry: KeptRegistry) -> None:
        self._registry = registry
        self._folder = folder
        self._waiting: asyncio.Task[None] | None = None
        self._uses = 0
        # How many objects outlived the last full collection, and how many have joined them since.
        self._old = 0
        self._aged = 0
        gc.set_threshold(_WITHIN_A_JOB, 20, 100)

    def after_job(self) -> None:
        """Garbage that has piled up is collected once the reply is out, and the rest when idle."""
        if _has_garbage():
            asyncio.get_running_loop().call_later(_AFTER_REPLY_SECONDS, self._collect)
        if self._waiting and not self._waiting.done():
            if self._uses == caches.uses():
                return
            self._waiting.cancel()
        self._waiting = asyncio.create_task(self._give_back())

    async def _give_back(self) -> None:
        while True:
            if not await self._stays_unused(IDLE_SECONDS):
                continue
            self._folder.forget_edits()
            self._release()
            if await self._stays_unused(FORGET_SECONDS - IDLE_SECONDS):
                break
        # In a worker, as ending a subscription waits for the event loop.
        await asyncio.to_thread(self._forget)

    async def _stays_unused(self, seconds: float) -> bool:
        self._uses = caches.uses()
        await asyncio.sleep(seconds)
        return self._uses == caches.uses()

    def _collect(self) -> None:
        """Look at what the last jobs made, and at the rest only when much of it has stayed."""
        if not _has_garbage():
            return
        young = len(gc.get_objects(0)) + len(gc.get_objects(1))
        self._aged += young - gc.collect(1)
        if self._aged > self._old * _GROWTH:
            self._collect_all()

    def _collect_all(self) -> None:
        gc.collect()
        self._old = len(gc.get_objects())
        self._aged = 0

    def _release(self) -> None:
        self._collect_all()
        # glibc keeps freed memory unless asked; the image's allocator needs no asking.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)

    def _forget(self) -> None:
        self._folder.forget()
        self._registry.forget()
        caches.clear_all()
        self._release()


def _has_garbage() -> bool:
    new_objects, collections_within_jobs, _ = gc.get_count()
    return new_objects > _BETWEEN_JOBS or collections_within_jobs > 0
