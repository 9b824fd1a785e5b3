"""Times are the home's, wherever the command runs."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from handrail_commands.verbs.arguments import moment
from handrail_engine.errors import UsageError
from handrail_engine.util import zones
from handrail_engine.util.times import brief
from tests.support import instance
from tests.support import until as wait_until

ZONE = "Asia/Kathmandu"
ELSEWHERE = {"TZ": "America/Los_Angeles"}


@pytest.fixture(scope="module")
def abroad(rig):
    rig.ws("config/core/update", time_zone=ZONE)
    yield rig
    rig.ws("config/core/update", time_zone="UTC")


@pytest.mark.parametrize("through_addon", [True, False])
def test_text_has_the_local_time_and_json_its_offset(cli, abroad, tmp_path, through_addon):
    instance(
        tmp_path, HA_URL=abroad.url, HA_TOKEN=abroad.token if through_addon else abroad.guest_token
    )
    state = abroad.state("sun.sun")
    changed = datetime.fromisoformat(state["last_changed"]).astimezone(ZoneInfo(ZONE))
    line = ("ent", "show", "sun.sun", "--dir", tmp_path)
    assert f"last_changed: {changed:%Y-%m-%d %H:%M:%S}\n" in cli(*line, env=ELSEWHERE).out
    shown = cli(*line, "--json", env=ELSEWHERE).json
    assert re.fullmatch(rf"{changed:%Y-%m-%dT%H:%M:%S}\.\d+\+05:45", shown["last_changed"])
    assert shown["attributes"]["next_noon"] == state["attributes"]["next_noon"]


def test_a_time_typed_without_a_zone_is_the_homes(cli, abroad):
    target = {"entity_id": "input_boolean.guest_mode"}
    for _ in range(2):
        abroad.ws("call_service", domain="input_boolean", service="toggle", target=target)
    history = f"/api/history/period?filter_entity_id={target['entity_id']}"
    wait_until(lambda: "'on'" in str(abroad.rest("GET", history)), "the recorder has it")
    now = datetime.now(ZoneInfo(ZONE))
    for minutes, is_found in ((2, True), (30, False)):
        until = now - timedelta(minutes=minutes - 3)
        since = until - timedelta(minutes=4)
        period = ("--since", f"{since:%H:%M}", "--until", f"{until:%Y-%m-%d %H:%M}")
        line = ("ent", "hist", "input_boolean.guest_mode", *period, "--json")
        items = cli(*line, env=ELSEWHERE).json["items"]
        assert ("on" in [item["value"] for item in items]) is is_found
        assert all(item["id"].endswith("+05:45") for item in items)


def test_health_names_the_zone_and_the_recorders_state(cli, abroad):
    assert f"time zone: {ZONE}; recorder: running" in cli("health").out


def test_the_hour_that_comes_twice_names_its_offset():
    oslo = zones.ToldZone()
    oslo.name = "Europe/Oslo"
    token = zones.SOURCE.set(oslo)
    try:
        shown = [brief(f"2026-10-25T0{hour}:30:00Z") for hour in range(3)]
    finally:
        zones.SOURCE.reset(token)
    assert shown == [
        "2026-10-25 02:30:00 +02:00",
        "2026-10-25 02:30:00 +01:00",
        "2026-10-25 03:30:00",
    ]


def test_a_time_may_be_typed_as_people_say_it(monkeypatch):
    monkeypatch.setattr(zones.ONLY_HOME, "name", "Australia/Adelaide")
    source = zones.SOURCE.set(zones.ONLY_HOME)
    clocks = {"4am": "04:00", "4:30 PM": "16:30", "12 am": "00:00", "12pm": "12:00"}
    for typed, clock in clocks.items():
        assert moment(f"yesterday {typed}") == moment(f"yesterday {clock}")
    ago = datetime.now().astimezone() - datetime.fromisoformat(moment("2h ago"))
    assert round(ago / timedelta(hours=1)) == 2
    for typed in ("4", "13pm", "4:", "1M", "monday", "01/02/2027"):
        with pytest.raises(UsageError) as refused:
            moment(typed)
        assert "07:30" in refused.value.hint
    zones.SOURCE.reset(source)
