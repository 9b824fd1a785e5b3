"""Installing a twin, rehearsing an update on two of them, and the offline `config check`."""

import os
from pathlib import Path

import pytest

from handrail_engine.twin.choosing import TESTED
from rig.install import PYTHON, base_python

OLD_HOME = """\
input_boolean:
  rain:
sensor:
  - platform: template
    sensors:
      old_style:
        value_template: "{{ 42 }}"
template:
  - sensor:
      - name: Fine
        state: "{{ now().isoformat() }}"
      - name: Follower
        state: "{{ states('sensor.old_style') | int(0) }}"
automation:
  - alias: Tell
    triggers: [{trigger: event, event_type: a}]
    actions: [{action: notify.phone, data: {message: "{{ states('sensor.old_style') }}"}}]
  - alias: Steady
    triggers: [{trigger: event, event_type: a}]
    actions: [{action: notify.phone, data: {message: "{{ now() }} {{ context.id }}"}}]
  - alias: Watch
    triggers: [{trigger: state, entity_id: sensor.old_style}]
    actions: [{event: seen}]
"""


def test_a_rehearsal_installs_what_it_lacks_and_finds_what_is_lost(cli, twin_env, tmp_path):
    (tmp_path / "configuration.yaml").write_text(OLD_HOME)
    path = f"{Path(base_python(*PYTHON)).parent}{os.pathsep}{os.environ['PATH']}"
    env = twin_env | {"XDG_CACHE_HOME": tmp_path / "cache", "PATH": path}

    def run(*args, **options):
        return cli(*args, "--json", rig=False, env=env, **options)

    old, new = TESTED
    rehearse = ("update", "rehearse", "--config-dir", tmp_path, "--exit-code")
    assert "--from" in run(*rehearse, check=False).error["hint"]
    done = run(*rehearse, "--from", old, "--to", new, check=False)
    assert done.code == 1, done.err
    found = {(item["change"], item["id"], item["line"]) for item in done.json["items"]}
    assert {item for item in found if item[0] != "deprecated"} == {
        ("lost", "sensor.old_style", 4),
        ("different", "sensor.follower", 12),
        ("different", "automation Tell", 15),
        ("different", "automation Watch", 21),
    }
    assert "config modernize" in done.json["items"][0]["message"]
    assert ("deprecated", 4) in {(change, line) for change, _, line in found}
    assert "older" in run(*rehearse, "--from", new, "--to", old, check=False).error["message"]
    assert "custom integrations are not covered" in done.json["not_covered"]

    (installed,) = [row for row in run("twin", "ls").json["items"] if row["mb"]]
    assert Path(installed["python"]).is_relative_to(tmp_path / "cache")
    run("twin", "remove", installed["id"])
    assert not Path(installed["python"]).exists()


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("automation:\n  - alias: A\n    trigers: []\n", 2, "automation A does not load"),
        ("script:\n  fine: {sequence: []}\n  bad:\n    sequence: [{delay: soon}]\n", 3, "script bad"),
        ("template:\n  - sensor:\n      - {name: A, state: 1}\n      - {name: B, stat: 1}\n", 4, "stat"),
        ("input_number:\n  fine: {min: 0, max: 1}\n  bad: {min: 0}\n", 3, "max"),
    ],
)  # fmt: skip
def test_offline_check_applies_the_real_schemas(offline, text, line, said):
    (offline.home / "configuration.yaml").write_text(text)
    done = offline("config", "check", "--json", check=False)
    item = done.json["items"][0]
    assert (done.code, item["severity"], item["id"]) == (5, "invalid", f"configuration.yaml:{line}")
    assert said in item["message"]


def test_what_only_the_home_can_judge_does_not_fail_it(offline):
    (offline.home / "configuration.yaml").write_text(
        "automation:\n  - triggers: [{trigger: time, at: !secret wake}]\n"
        "    actions: [{device_id: abc, domain: light, type: turn_on, entity_id: light.a}]\n"
    )
    report = offline("config", "check", "--json").json
    assert (report["valid"], report["twin"][:5]) == (True, "2026.")


def test_without_a_twin_the_schemas_are_a_skipped_source(cli, tmp_path):
    (tmp_path / "configuration.yaml").write_text("input_boolean:\n")
    env = {"HANDRAIL_TWIN_PYTHON": tmp_path / "gone"}
    check = ("config", "check", "--config-dir", tmp_path, "--exit-code")
    done = cli(*check, rig=False, env=env, check=False)
    assert (done.code, done.out) == (1, "The YAML parses. Home Assistant has not checked it.\n")
    assert "skipped Home Assistant's schemas" in done.err
