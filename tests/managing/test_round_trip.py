"""Every change in the command table is undone exactly, or says in its preview that it cannot be."""

import importlib
from pathlib import Path
from string import Template

import pytest

from handrail.context import TABLE
from handrail_commands.dispatch.parser import parse_line
from handrail_commands.framework.command import Effect
from tests.managing.home import differences, running_state, snapshot

SCENARIOS = [
    scenario
    for path in sorted(Path(__file__).with_name("scenarios").glob("*.py"))
    for scenario in importlib.import_module(f"tests.managing.scenarios.{path.stem}").SCENARIOS
]


def test_every_change_has_a_scenario():
    changes = {command.name for command in TABLE.all_commands() if command.effect is Effect.CHANGE}
    changes.remove("config pull")  # it changes a local folder; tests/sync undoes it
    assert changes - {parse_line(TABLE, each.line).command.name for each in SCENARIOS} == set()


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each.line[:40])
def test_round_trip(rig, do, scenario):
    def state():
        return snapshot(rig) | {"own": scenario.read(rig), "live": running_state(rig)}

    with scenario.around(rig) as words:
        line = Template(scenario.line).safe_substitute(words or {})
        given = [do.confirm(each) for each in scenario.given]
        try:
            before = state()
            preview = do(line, scenario.stdin)
            assert (preview["status"], preview["undoable"]) == ("preview", scenario.undoable)
            if scenario.undoable:
                done = do.confirm(f"{line} --plan {preview['plan']}", scenario.stdin)
                changed = differences(before, state())
                assert "counter.tripped" not in changed.get("live", {})
                do.undo(done)
                assert changed
            assert not differences(before, state())
        finally:
            for each in reversed(given):
                do.undo(each)
