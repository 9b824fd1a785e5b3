"""Work that never pauses must not pile up garbage."""

import asyncio
import gc
import sys
import weakref

from handrail_addon.idle_memory import Tidier
from handrail_engine.home.kept_registry import KeptRegistry
from handrail_engine.tree import Folder


class Snapshot:
    def __init__(self, size):
        self.itself = self
        self.rows = [[] for _ in range(size)]


def test_garbage_that_outlived_a_job_is_collected_before_the_addon_falls_idle(tmp_path):
    async def is_freed():
        tidier = Tidier(Folder(tmp_path), KeptRegistry())
        replaced = Snapshot(sys.getallocatedblocks() // 2)
        watched = weakref.ref(replaced)
        gc.collect()  # it is old now
        del replaced
        next_job = Snapshot(40_000)
        tidier.postpone()
        await asyncio.sleep(0.1)
        return next_job and watched() is None

    thresholds = gc.get_threshold()
    try:
        assert asyncio.run(is_freed())
    finally:
        gc.set_threshold(*thresholds)
