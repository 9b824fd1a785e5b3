"""Config entries, flows, blueprints, updates and raw calls."""

import json

import pytest

from handrail_engine.errors import UsageError
from handrail_engine.ha.flow_fields import answered, fields_of, hidden
from tests.managing import home
from tests.managing.scenarios.home import serving_blueprint


def test_options_that_are_left_out_keep_their_values(rig, do, unchanged):
    entry = home.helper(rig, "Doubled")
    before = home.options(rig, entry)
    done = do.confirm(
        "integration options Doubled device_class=Temperature 'availability={{ true }}'"
    )
    after = home.options(rig, entry)
    do.undo(done)
    assert after == before | {"device_class": "temperature", "availability": "{{ true }}"}


def test_options_of_several_forms(rig, do):
    entry = home.helper(rig, "Demo")
    done = do.confirm("integration options Demo int=12")
    changed = home.options(rig, entry)["int"]
    do.undo(done)
    assert (changed, home.options(rig, entry)["int"]) == (12, 10)


def test_a_flow_from_menu_to_entry_and_its_deletion(rig, do, cli, unchanged):
    (step,) = do.confirm("integration add template")["results"]
    flow = step["id"]
    assert "sensor" in step["menu"]
    assert (
        "state (template, required)" in cli("integration", "step", flow, "sensor", "--confirm").out
    )
    assert any("." in field["id"] for field in do(f"integration flows {flow}")["fields"])
    assert "needs state" in do.error(f"integration step {flow} name=Seven").message
    wrong = "name=Seven state=7 device_class=power unit_of_measurement=kg"
    assert "rejects the form" in do.error(f"integration step {flow} {wrong} --confirm").message
    (step,) = do.confirm(f"integration step {flow} name=Seven -f -", "state: '{{ 7 }}'")["results"]
    assert rig.state("sensor.seven")["state"] == "7"

    entry = step["entry"]["id"]
    assert [item["id"] for item in do("integration ls --pattern seven")["items"]] == [entry]
    assert "state = {{ 7 }}" in cli("integration", "show", "Seven").out
    changed = rig.state("sensor.seven")["last_changed"]
    do.confirm("integration reload Seven")
    assert rig.state("sensor.seven")["last_changed"] > changed
    assert do.confirm(f"integration delete {entry}")["details"]["entities"] == ["sensor.seven"]


def test_a_flow_can_be_given_up(do):
    flow = do.confirm("integration reconfigure Warmest --options")["results"][0]["id"]
    do.confirm(f"integration step {flow} --abort")
    assert do.error(f"integration flows {flow}").code == "not_found"


def test_passwords_are_known_by_their_selector_and_kept():
    word = {"name": "word", "selector": {"text": {"type": "password"}}}
    port = {"name": "port", "selector": {"number": {}}}
    schema = [
        {"name": "login", "schema": [word | {"description": {"suggested_value": "007"}}]},
        port,
    ]
    assert "007" not in json.dumps([field.shown() for field in fields_of(schema)])
    values = answered(schema, {"login": {"word": "007"}}, ["port=80"], None, [])
    assert values == {"login": {"word": "007"}, "port": 80}
    assert hidden(values, ["login.word"]) == {"login": {"word": "<redacted>"}, "port": 80}
    for typed in ("0123", "yes", "1.50"):
        assert answered(schema, {}, [], f"word: {typed}", []) == {"login": {"word": typed}}
    with pytest.raises(UsageError, match="takes a number"):
        answered(schema, {}, ["port=eighty"], None, [])


def test_blueprints(rig, do, unchanged):
    assert do("blueprint ls --pattern used")["items"][0]["used_by"] == ["blinker"]
    assert do("blueprint show Used")["inputs"][0]["id"] == "lamp"
    assert "used by blinker" in do.error("blueprint delete used").message
    with serving_blueprint(rig) as served:
        assert "exists" in do.error(f"blueprint import {served['url']} --path own/used").message
        assert "outside" in do.error(f"blueprint import {served['url']} --path ../../x").message
        done = do.confirm(f"blueprint import {served['url']} --path own/blink")
    listed = rig.ws("blueprint/list", domain="automation")["own/blink.yaml"]
    text = do("blueprint show own/blink.yaml --raw")["text"]
    do.undo(done)
    assert listed["metadata"]["source_url"] == served["url"]
    assert "# a comment" in text


def test_an_update_is_installed_and_seen(rig, do):
    bulb = "update.demo_living_room_bulb_update"
    assert bulb in {item["id"] for item in do("update ls")["items"]}
    assert "cannot install" in do.error("update install update.demo_update_no_install").message
    do.confirm(f"update install {bulb}")
    assert rig.state(bulb)["state"] == "off"
    assert do(f"update install {bulb}")["status"] == "unchanged"


def test_raw_calls_run_at_once_and_hide_secrets(rig, do):
    assert do("api rest get config")["results"][0]["response"]["location_name"] == "Small Home"
    reply = do("api ws lovelace/config 'url_path: wall-panel'")
    assert "markdown" in json.dumps(reply)
    assert "horse" not in json.dumps(reply)
    do("api rest POST /api/states/sensor.raw 'state: 1' --dry-run")
    assert rig.state("sensor.raw") is None
    assert "plain path" in do.error("api rest GET /api/../auth/providers").message
