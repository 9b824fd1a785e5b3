"""Work that never pauses must not pile up garbage, nor keep what it does not need."""

import asyncio
import gc
import weakref

import pytest

from handrail_addon import idle_memory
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
        replaced = Snapshot(len(gc.get_objects()) // 2)
        watched = weakref.ref(replaced)
        gc.collect()  # it is old now
        del replaced
        next_job = Snapshot(40_000)
        tidier.after_job()
        await asyncio.sleep(0.1)
        return next_job and watched() is None

    thresholds = gc.get_threshold()
    try:
        assert asyncio.run(is_freed())
    finally:
        gc.set_threshold(*thresholds)


@pytest.mark.parametrize("job_reads_config", [False, True])
def test_the_config_is_kept_only_while_jobs_need_it(tmp_path, monkeypatch, job_reads_config):
    (tmp_path / "configuration.yaml").write_text("sun:\n")
    folder = Folder(tmp_path)
    first = folder.load()
    monkeypatch.setattr(idle_memory, "IDLE_SECONDS", 0.1)
    monkeypatch.setattr(idle_memory, "FORGET_SECONDS", 0.2)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)
    monkeypatch.setattr(gc, "collect", lambda *_: 0)

    async def poll():
        tidier = Tidier(folder, KeptRegistry())
        for _ in range(60):
            if job_reads_config:
                folder.load()
            tidier.after_job()
            await asyncio.sleep(0.01)

    asyncio.run(poll())
    assert (folder.load() is first) == job_reads_config


def test_a_pause_drops_the_parse_of_an_edit_and_keeps_that_of_the_file(tmp_path):
    (tmp_path / "configuration.yaml").write_text("sun:\n")
    folder = Folder(tmp_path)
    on_disk = folder.load().document("configuration.yaml")
    edited = weakref.ref(folder.parse("configuration.yaml", b"zone:\n"))
    assert edited()
    folder.forget_edits()
    gc.collect()
    assert edited() is None
    assert folder.parse("configuration.yaml", b"sun:\n") is on_disk
