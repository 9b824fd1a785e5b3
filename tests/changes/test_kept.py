"""What the add-on keeps between requests must never stand in for the truth."""

from types import SimpleNamespace

import pytest

from handrail.transport.connection import Connection
from handrail.transport.instance import load_instance
from handrail_engine.changes import baseline, file_stages
from handrail_engine.changes.applying import apply
from handrail_engine.changes.faults import Fault, FaultSource
from handrail_engine.errors import RolledBackError
from handrail_engine.home import Actor, Home
from handrail_engine.home.kept_registry import KeptRegistry
from handrail_engine.protocol.changes import UndoChange
from handrail_engine.protocol.entries import SetEntryValue
from handrail_engine.tree import Folder
from tests.support import files_of

EDIT = SetEntryValue(kind="automation", target="heat_when_cold", path="mode", value="queued")


@pytest.fixture
def engine(rig, tmp_path, monkeypatch):
    """The engine in this process, on the shared home; `checks` counts HA's config checks."""
    connection = Connection(load_instance(rig.dir))
    connection.begin(120)
    folder = Folder(rig.config_dir)
    engine = SimpleNamespace(ha=connection.ha, checks=0, changes=0, extra=list)
    check_config = file_stages.check_config

    def counted(ha):
        engine.checks += 1
        return check_config(ha) + engine.extra()

    def change(edit):
        engine.checks = 0
        engine.changes += 1
        home = Home(link=connection.core, folder=folder, state_dir=tmp_path, actor=Actor())
        apply(home, f"{engine.changes:08}", [edit.to_wire()])
        return engine.checks

    monkeypatch.setattr(file_stages, "check_config", counted)
    engine.change = change
    before = files_of(rig.config_dir)
    yield engine
    connection.close()
    assert files_of(rig.config_dir) == before


def test_one_check_serves_the_next_change_until_somebody_edits_a_file(engine, rig):
    assert [engine.change(EDIT), engine.change(UndoChange())] == [2, 1]
    path = rig.config_dir / "scenes.yaml"
    text = path.read_text()
    path.write_text(f"{text}# by hand\n")
    assert engine.change(EDIT) == 2
    path.write_text(text)
    engine.change(UndoChange())


def test_a_kept_check_neither_blames_a_change_nor_excuses_it(engine, rig, monkeypatch):
    fault = Fault(FaultSource.WARNING, "Integration error: gone")
    monkeypatch.setattr(baseline, "recall", lambda _home: [])
    engine.extra = lambda: [fault]  # it has come up by itself since that check
    engine.change(EDIT)
    engine.change(UndoChange())
    path = rig.config_dir / "automations.yaml"
    engine.extra = lambda: [fault] if "queued" in path.read_text() else []
    with pytest.raises(RolledBackError):
        engine.change(EDIT)


def test_the_kept_registry_has_a_change_of_this_instant(engine, rig):
    kept = KeptRegistry()

    def icon():
        return next(row["icon"] for row in kept.rows(engine.ha) if row["entity_id"] == "light.hall")

    first = kept.rows(engine.ha)[0]
    assert kept.rows(engine.ha)[0] is first
    for wanted in ("mdi:lamp", "mdi:candle", None):
        rig.ws("config/entity_registry/update", entity_id="light.hall", icon=wanted)
        assert icon() == wanted
