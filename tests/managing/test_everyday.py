"""An owner's everyday requests, each read back from HA."""

import base64
import shlex
import urllib.request
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import pytest

from handrail.frontends.session import Session
from handrail_commands.framework.host import Host
from handrail_commands.framework.options import Options
from handrail_commands.mcp_tool.calls import Calls
from handrail_engine.errors import ConflictError
from handrail_engine.ha.ordering import by_value
from handrail_engine.ops.history import _without_reloads
from tests.addon.gateway.parties import Party
from tests.managing import home
from tests.managing.scenarios.everyday import METER, a_jump, a_repair, hourly_sums, repairs
from tests.support import needs_newest_core, until


@pytest.fixture(scope="module")
def agent(furnished, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    admin = Party(furnished.dir)
    admin("gateway agent add everyday --out", folder)
    yield Party(folder)
    admin("gateway agent revoke everyday")


@pytest.fixture
def policy(do):
    changes = []
    yield lambda text: changes.append(do.confirm("gateway policy set -f - --force", text))
    for change in reversed(changes):
        do.undo(change)


def call(rig, action, **data):
    rig.rest("POST", f"/api/services/{action.replace('.', '/')}", data)


def frames(rig):
    """The four pictures that the demo camera takes in turn."""
    url = f"{rig.url}/api/camera_proxy/camera.demo_camera_png"
    pictures = []
    for _ in range(4):
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {rig.token}"})
        with urllib.request.urlopen(request) as response:
            pictures.append(response.read())
    return pictures


def test_a_picture_is_a_file_in_a_shell_and_an_image_for_a_model(rig, tmp_path):
    saved = Path(Party(rig.dir).json("camera show 'Demo camera png' -o", tmp_path)["file"])
    assert (saved.suffix, saved.read_bytes() in frames(rig)) == (".png", True)
    assert Party(rig.dir)("camera show demo_camera -o", saved, check=False).code == 1
    host = Host()
    Calls(Session(Options(dir=str(rig.dir))), allow_writes=False, manual=False).call(
        "camera show demo_camera_png", host
    )
    assert [base64.b64decode(each["data"]) in frames(rig) for each in host.pictures] == [True]


def test_an_agent_sees_a_picture_only_as_the_policy_says(rig, agent, policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    admin = Party(rig.dir)
    policy("rules: [allow: {domain: camera}, allow: {action: '*'}]")
    request = agent.ask("camera show camera.demo_camera_png")
    assert list(tmp_path.iterdir()) == []
    admin("gateway approve", request)
    picture = Path(agent.json("gateway wait", request)["file"]).read_bytes()
    assert picture in frames(rig)
    stored = b"".join(file.read_bytes() for file in rig.data_dir.glob("gateway.db*"))
    assert base64.b64encode(picture)[3000:3060] not in stored
    policy("rules: [allow: {kind: camera}, deny: {entity: camera.demo_camera}]")
    assert agent.json("camera show demo_camera_png")["media_type"] == "image/png"
    assert agent("camera show demo_camera", check=False).error["code"] == "denied"


def test_a_thermostat_s_history_has_its_set_points(rig, do):
    def set_points(more=""):
        items = do(f"ent hist climate.heatpump {more}")["items"]
        return [item["attributes"].get("temperature") for item in items]

    first = rig.state("climate.heatpump")["attributes"]["temperature"]
    call(rig, "climate.set_temperature", entity_id="climate.heatpump", temperature=23)
    call(rig, "climate.set_temperature", entity_id="climate.heatpump", temperature=first)
    until(lambda: set_points()[:3] == [first, 23, first], "the recorder has them")
    set_back = do("ent hist climate.heatpump")["items"][0]["time"]
    assert set_points(f"--until {set_back}")[0] == 23
    both = do("ent hist climate.heatpump,climate.hvac --attr temperature,hvac_action")["items"]
    assert [each["id"] for each in both] == ["climate.heatpump", "climate.hvac"]
    assert both[0]["items"][0]["attributes"] == {"temperature": first, "hvac_action": "heating"}
    assert "later than" in do.error("ent hist climate.hvac --since 1h --until 2h").message


def test_who_changed_a_set_point(rig, do):
    needs_newest_core(rig, "the action calls")
    first = rig.state("climate.hvac")["attributes"]["temperature"]
    for value in (17.5, first):
        call(rig, "climate.set_temperature", entity_id="climate.hvac", temperature=value)
    by = "user Owner, climate.set_temperature"
    wanted = [(f"temperature 17.5 -> {first:g}", by), (f"temperature {first:g} -> 17.5", by)]

    def causes():
        items = do("ent who climate.hvac")["items"]
        return [(item["change"].replace(".0", ""), item["by"]) for item in items]

    until(lambda: causes()[:2] == wanted, "the recorder has both")


def test_lists_and_searches_leave_out_nothing_that_was_meant(rig, do):
    needs_newest_core(rig, "battery sensors in its demo")
    rig.rest(
        "POST", "/api/states/vacuum.old", {"state": "idle", "attributes": {"battery_level": 3}}
    )
    warnings = do("ent ls --device-class battery")["warnings"]
    rig.rest("DELETE", "/api/states/vacuum.old")
    assert "attribute: vacuum.old 3" in warnings[0]
    assert "climate.hvac" in [item["id"] for item in do("find thermostat")["items"]]
    admin = Party(rig.dir)
    areas = [area["area_id"] for area in rig.ws("config/area_registry/list")]
    apart = [row["id"] for area in areas for row in do(f"ent ls --area {area}")["items"]]
    both = admin.json(f"ent ls --area {','.join(areas)} --fields id,area")["items"]
    assert [row["id"] for row in both if row["area"]] == sorted(apart) != []


def test_a_light_s_history_has_the_brightness_that_was_asked_for(rig, do):
    needs_newest_core(rig, "the action calls")

    def asked():
        items = do("ent hist light.kitchen_lights --attr brightness")["items"]
        return [item["attributes"].get("asked") for item in items if item["value"] is None]

    first = rig.state("light.kitchen_lights")["attributes"]["brightness"]
    for level in (7, first):
        call(rig, "light.turn_on", entity_id="light.kitchen_lights", brightness=level)
    until(lambda: asked()[:2] == [f"brightness={first}", "brightness=7"], "they are recorded")


def test_entities_by_class_and_floor(rig, do):
    levels = {"sensor.a": "100", "sensor.b": "9", "sensor.c": "unavailable", "sensor.d": "20"}
    for entity_id, level in levels.items():
        body = {"state": level, "attributes": {"device_class": "ph"}}
        rig.rest("POST", f"/api/states/{entity_id}", body)
    listed = do("ent ls --device-class ph --sort value")["items"]
    for entity_id in levels:
        rig.rest("DELETE", f"/api/states/{entity_id}")
    assert [item["state"] for item in listed] == ["9", "20", "100", "unavailable"]
    assert "temperature" in do.error("ent ls --device-class temprature").hint
    on_floor = do("ent ls --domain light --floor Ground")["items"]
    assert [item["id"] for item in on_floor] == ["light.bed_light", "light.hall"]
    assert do("ent ls --floor Upstairs")["items"] == []


def test_values_are_ordered_across_units():
    readings = [("unavailable", "W"), ("900", "W"), ("1.5", "kW"), ("20", "W")]
    states = [{"state": v, "attributes": {"unit_of_measurement": u}} for v, u in readings]
    ordered = [state["state"] for state in by_value(states, descending=True)]
    assert ordered == ["1.5", "900", "20", "unavailable"]


def test_what_fills_the_database(rig, do):
    needs_newest_core(rig, "the database's usage")
    for number in range(150):
        for name, more in (("chatty", {}), ("counted", {"state_class": "measurement"})):
            body = {"state": number, "attributes": {"filler": f"{number} " * 200, **more}}
            rig.rest("POST", f"/api/states/sensor.{name}", body)
    # A purge that finds nothing makes the recorder commit.
    call(rig, "recorder.purge", keep_days=365)
    until(lambda: do("ent hist sensor.counted --attr filler")["points"] == 150, "all is recorded")
    usage = do("recorder top")
    for name in ("chatty", "counted"):
        rig.rest("DELETE", f"/api/states/sensor.{name}")
    assert {item["id"] for item in usage["items"][:2]} == {"sensor.chatty", "sensor.counted"}
    assert "sensor.chatty" in usage["exclude"]
    assert "sensor.counted" not in usage["exclude"]


def test_a_jump_is_taken_out(rig, do):
    def hours():
        return {round(after - before, 3) for before, after in pairwise(hourly_sums(rig))}

    with a_jump(rig) as jump:
        assert do("recorder fix")["plan"] == do(f"recorder fix {METER}")["plan"]
        do.confirm(f"recorder fix {METER}")
        assert hours() == {0.7}
        assert "No jump" in do.error(f"recorder fix {METER}").message
        assert "No jump" in do.error("recorder fix").message
        do.confirm(f"recorder fix {METER} --at {jump['hour']} --to 2")
        assert hours() == {0.7, 2}


def test_a_deleted_meter_comes_back_with_its_cycle_and_settings(rig, do, unchanged):
    text = "utility_meter: {gas: {name: Gas, source: sensor.temperature_gap, cycle: weekly}}"
    made = do.confirm("helper create -f -", text)
    placed = do.confirm("ent set-area sensor.gas hall")
    assert "cannot change cycle" in do.error("helper set gas cycle daily").message
    preview = do("helper delete gas")
    assert [loss["code"] for loss in preview["losses"]] == ["reading_lost"]
    deleted = do.confirm(f"helper delete gas --plan {preview['plan']}")
    assert rig.state("sensor.gas") is None
    do.undo(deleted)
    assert home.entity(rig, "sensor.gas")["area_id"] == "hall"
    next_reset = datetime.fromisoformat(rig.state("sensor.gas")["attributes"]["next_reset"])
    assert (next_reset.weekday(), "cycle: weekly" in do("helper cat gas")["text"]) == (0, True)
    do.undo(placed)
    do.undo(made)


def test_a_helper_with_several_forms(rig, do, unchanged):
    line = "helper create statistics name=Mean source=sensor.temperature_gap"
    assert "state_characteristic" in do.error(line).message
    line += " state_characteristic=count sampling_size=5"
    assert "no field colour" in do.error(f"{line} colour=red").message
    assert do.error(line.replace("_gap", "_gone")).code == "not_found"
    assert "takes a" in do.error(line.replace("sensor.temperature_gap", "light.hall")).message
    made = do.confirm(line)
    assert home.options(rig, home.helper(rig, "Mean"))["sampling_size"] == 5
    do.undo(made)


def test_a_helper_gives_an_agent_no_way_round_the_policy(do, agent, policy):
    def verdict(line):
        return do(f"gateway policy test {shlex.quote(line)} --agent everyday")["decision"]

    policy("rules: [allow: {kind: config}, deny: {entity: [light.hall, switch.ac]}]")
    assert verdict("helper create threshold name=T source=sensor.doubled upper=1") == "allow"
    assert verdict("helper create group name=G entities=light.bed_light") == "allow"
    for line in (
        "group name=G entities=light.hall",
        "group name=G entities=lock.front_door",
        "switch_as_x entity_id=switch.ac target_domain=light",
        "switch_as_x entity_id=switch.decorative_lights target_domain=lock",
    ):
        assert verdict(f"helper create {line}") == "deny", line
    assert verdict("helper create group name=G entities=cover.garage_door") == "ask"


def test_a_deleted_category_gets_its_members_back(rig, do, unchanged):
    def category_of(entity_id):
        listed = rig.ws("config/category_registry/list", scope="automation")
        names = {row["category_id"]: row["name"] for row in listed}
        return names.get(home.entity(rig, entity_id)["categories"].get("automation"))

    first = do.confirm("ent set automation.blinker,automation.wire_0 --category Lights")
    moved = do.confirm("ent set automation.blinker --category Fun")
    deleted = do.confirm("category delete Lights")
    assert (category_of("automation.blinker"), category_of("automation.wire_0")) == ("Fun", None)
    do.undo(deleted)
    do.undo(moved)
    assert category_of("automation.blinker") == category_of("automation.wire_0") == "Lights"
    do.undo(first)
    assert "no automation" in do.error("ent set light.bed_light --category Lights").message


def test_aliases_are_added_and_keep_the_entity_s_own_name(rig, do, unchanged):
    own = home.entity(rig, "light.hall")["aliases"]
    changes = [do.confirm(f"ent set light.hall --alias {name}") for name in ("Big", "Bright")]
    changes.append(do.confirm("ent set light.hall --remove-alias big"))
    assert home.entity(rig, "light.hall")["aliases"] == [*own, "Bright"]
    for change in reversed(changes):
        do.undo(change)


def test_a_fix_asks_its_questions(rig, do):
    with a_repair(rig, "questions"), a_repair(rig, "hopeless"):
        assert "no fix" in do.error("issues fix hopeless").message
        assert "move, give_up" in do.error("issues fix questions --confirm").hint
        assert "port (integer" in do.error("issues fix questions move --confirm").hint
        assert "given_up" in do.error("issues fix questions give_up --confirm").message
        do.confirm("issues fix questions move port=81")
        assert (list(repairs(rig)), rig.state("mendable.port")["state"]) == (["hopeless"], "81")
    rig.rest("DELETE", "/api/states/mendable.port")


def test_an_offered_trigger_is_valid_as_it_is_described(rig, do):
    needs_newest_core(rig, "triggers for a target")
    offers = do("auto triggers Study")
    assert offers["target"] == {"area_id": "den"}
    by_id = {item["id"]: item for item in offers["items"]}
    assert by_id["light.is_on"]["kind"] == "condition"
    options = by_id["light.brightness_crossed_threshold"]["options"]
    assert [option["name"] for option in options if option["required"]] == ["threshold"]
    threshold = {"type": "above", "value": {"number": 5}}
    trigger = {"trigger": "light.brightness_crossed_threshold", "target": offers["target"]}
    trigger["options"] = {"threshold": threshold, "behavior": "each", "for": "0:01:00"}
    assert rig.ws("validate_config", triggers=[trigger])["triggers"]["valid"]


def test_a_new_entity_is_judged_under_the_id_and_area_that_it_gets(rig, do, agent, policy):
    device = home.entity(rig, "sensor.outside_humidity")["device_id"]
    placed = do.confirm(f"device set-area {device} hall")
    source = "sensor.outside_humidity"
    lines = [
        (f"helper create threshold name=Damp entity_id={source} upper=80", None),
        (f"helper create utility_meter name=Use source={source} cycle=daily tariffs=day", None),
        ("helper create group name=Свет entities=light.hall", None),
        ("helper create group name=Hall entities=light.bed_light", None),
        ("tpl create --ui -f -", f"sensor: {{name: Wet, state: '1', device_id: {device}}}"),
    ]
    real_ids = []
    for line, text in lines:
        made = do.confirm(line, text)
        real_ids += [entry["entity_id"] for entry in made["entries"]]
        do.undo(made)
    assert {"light.svet", "light.hall_2"} < set(real_ids)

    def decisions(rule):
        policy(f"rules: [allow: {{kind: config}}, {rule}]")
        return [agent.json(line, stdin=text)["policy"] for line, text in lines]

    assert decisions(f"deny: {{entity: {real_ids}}}") == ["deny"] * 5
    assert decisions("deny: {entity: sensor.another}")[:2] == ["allow"] * 2
    assert decisions("ask: {area: hall}")[:2] == ["ask"] * 2
    policy("rules: [allow: {kind: config}, deny: {entity: automation.twin_2}]")
    twins = [{"id": key, "alias": "Twin", "triggers": [], "actions": []} for key in "ab"]
    assert agent.json("auto create -f -", stdin=str(twins))["policy"] == "deny"
    policy("rules: [allow: {kind: config, entity: binary_sensor.damp}]")
    assert agent.json(lines[0][0])["policy"] == "ask"
    do.undo(placed)


def test_an_agent_is_named_as_the_cause(rig, do, agent, policy):
    policy("rules: [allow: {entity: light.kitchen_lights}]")
    agent("svc call light.toggle light.kitchen_lights")
    call(rig, "light.toggle", entity_id="light.kitchen_lights")
    wanted = ["user Owner, light.toggle", "agent everyday, light.toggle"]

    def causes(line):
        return [item["by"] for item in do(line)["items"][:2]]

    until(lambda: causes("changes --pattern light.kitchen_lights") == wanted, "both are recorded")
    assert causes("ent who light.kitchen_lights") == wanted


def test_an_agent_is_named_for_what_its_automation_does(rig, do, agent, policy, unchanged):
    needs_newest_core(rig, "the user behind a run by hand")
    step = "{action: light.toggle, entity_id: light.kitchen_lights}"
    made = do.confirm(
        "auto create -f -", f"{{alias: Flip, triggers: [], actions: [{step}, {step}]}}"
    )
    policy("rules: [allow: {entity: automation.flip}]")
    agent("auto trigger flip")

    def authors():
        items = do("changes --pattern automation.flip")["items"]
        return [item["by"].partition(",")[0] for item in items if item["user_id"]]

    until(lambda: authors() == ["agent everyday"] * 3, "the run and its steps are recorded")
    do.undo(made)


def test_an_undo_names_the_entity_that_was_changed_since(do, unchanged):
    first = do.confirm("ent set-name light.kitchen_lights Counter")
    second = do.confirm("ent set-name light.kitchen_lights Worktop")
    with pytest.raises(ConflictError, match=r"name of light\.kitchen_lights has been changed"):
        do.undo(first)
    do.undo(second)
    do.undo(first)


def test_a_reload_is_one_row():
    def row(second, change):
        time = f"2027-01-04T10:00:{second:02}+00:00"
        return {"id": "automation.a", "time": time, "change": change, "by": None}

    rows = [row(40, "on"), row(40, "unavailable"), row(30, "on"), row(0, "unavailable")]
    kept = [(each["change"], each["by"]) for each in _without_reloads(rows)]
    assert kept == [("on", "a reload"), ("on", None), ("unavailable", None)]


def test_forecasts_have_their_units_and_two_weeks_fit_an_answer(rig):
    text = Party(rig.dir)("svc call weather.get_forecasts type=daily").out
    unit = rig.state("weather.demo_weather_south")["attributes"]["temperature_unit"]
    assert f"weather.demo_weather_south: temperature in {unit}, precipitation in" in text
    assert len(text.splitlines()) == 18
    assert len(text.encode()) < 2000


def test_a_suggestion_is_one_that_a_person_can_judge(do):
    assert do.error("device show 'Bed Ligth'").hint.startswith("Did you mean 'Bed Light'")
    hint = do.error("ent set-area 'office light' hall").hint
    assert hint == "Did you mean light.office_rgbw_lights?"


def test_an_entity_that_stands_for_its_device(rig, do, unchanged):
    needs_newest_core(rig, "the rule that a nameless entity follows its device")
    light = "light.ceiling_lights"
    (warning,) = do(f"ent set-name {light} 'Big lamp'")["warnings"]
    named = do.confirm(f"ent set-name {light} 'Big lamp'")
    assert repr(rig.state(light)["attributes"]["friendly_name"]) in warning
    do.undo(named)
    renamed = do.confirm(warning.split("`")[1].removeprefix("handrail "))
    assert rig.state(light)["attributes"]["friendly_name"] == "Big lamp"
    do.undo(renamed)
    moved = do.confirm(f"ent set-area {light} hall")
    assert light in [item["id"] for item in do("ent ls --area hall")["items"]]
    do.undo(moved)
    hint = do.error("ent set-area sensor.outside_temperature hall").hint
    assert "Outside Temperature" in do(hint.split("`")[1].removeprefix("handrail "))["diff"]


def test_a_history_says_that_it_begins_late(do):
    assert "Nothing is recorded" in do("ent hist sensor.outside_humidity --since 9h")["notes"][0]
