"""A false value during a reload would stay in a measurement's statistics as its extreme."""

import pytest

from tests.changes.home import accept, becomes, losses
from tests.managing.lines import Lines
from tests.support import needs_newest_core, until

CONFIG = """\
recorder: {commit_interval: 0, exclude: {entities: [sensor.unrecorded]}}
history:
template:
  - sensor:
      - {name: Probe, unique_id: probe, state: "{{ 21 }}"}
      - {name: Idle, unique_id: idle, state: "{{ 0 }}"}
      - {name: Room, unique_id: room, state_class: measurement, state: &room "{{ states('sensor.probe') | float(0) }}"}
      - {name: High, unique_id: high, state_class: measurement, state: "{{ states('sensor.probe') | float(99) }}"}
      - {name: Zero, unique_id: zero, state_class: measurement, state: "{{ states('sensor.idle') | float(0) }}"}
      - {name: Unrecorded, unique_id: unrecorded, state_class: measurement, state: *room}
      - {name: Plain, unique_id: plain, state: *room}
      - name: Guarded
        unique_id: guarded
        state_class: measurement
        state: *room
        availability: "{{ has_value('sensor.probe') }}"
"""
SENSOR = "name: Unrelated\nstate: '{{ 1 }}'\n"


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig({"configuration.yaml": CONFIG})


def recorded(rig, entity_id, since):
    """The numbers from which the recorder takes the minimum and maximum."""
    history = rig.ws("history/history_during_period", entity_ids=[entity_id], start_time=since)
    states = [row["s"] for row in history.get(entity_id, [])]
    return [float(state) for state in states if state not in ("unavailable", "unknown")]


def test_the_losses_are_the_measurements_that_really_get_a_false_value(rig):
    do = Lines(rig)
    becomes(rig, "sensor.room", "21.0")
    since = rig.rest("POST", "/api/template", {"template": "{{ now().isoformat() }}"})
    refused = do.error("tpl create -f - --confirm", SENSOR)
    assert (refused.code, rig.state("sensor.unrelated")) == ("loss", None)
    assert "has_value('sensor.probe')" in refused.fields["preview"]["losses"][0]["message"]

    foreseen = losses(accept(do, "tpl create -f -", SENSOR))
    names = ("room", "high", "zero", "guarded")
    for name in names:
        until(lambda name=name: len(recorded(rig, f"sensor.{name}", since)) > 1, "it is recorded")
    spoilt = {name for name in names if len(set(recorded(rig, f"sensor.{name}", since))) > 1}
    expected = {("statistics", "sensor.room"), ("statistics", "sensor.high")}
    # An older Core does not say what its recorder leaves out.
    assert foreseen - {("statistics", "sensor.unrecorded")} == expected
    assert spoilt <= {"room", "high"}
    needs_newest_core(rig, "false value between two template sensors")
    assert spoilt == {"room", "high"}
    assert foreseen == expected


def test_the_edit_that_adds_the_cure_is_not_told_to_add_it(rig):
    refused = Lines(rig).error(
        "tpl set sensor.room availability \"{{ has_value('sensor.probe') }}\" --confirm"
    )
    told = {loss["subject"]: loss["message"] for loss in refused.fields["preview"]["losses"]}
    assert "To cure that" not in told["sensor.room"]
    assert "one last time" in told["sensor.room"]
