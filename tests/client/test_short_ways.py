"""Reads through actions, runs that wait, `confirm`, and lines that work as they are printed."""

import re
import shlex

import pytest

from handrail.context import TABLE
from handrail.frontends.session import Session
from handrail_commands.framework.host import Host
from handrail_commands.framework.options import Options
from handrail_commands.mcp_tool.calls import Calls
from handrail_commands.mcp_tool.jobs import Jobs
from handrail_commands.mcp_tool.lines import reworded, split_lines
from handrail_engine.protocol.services import READING_ACTIONS
from rig.install import ROOT
from tests.client.test_manual import check
from tests.support import files_of, until

HOME = {
    "configuration.yaml": """
demo:
automation: !include automations.yaml
script: !include scripts.yaml
input_boolean:
  motion:
""",
    "automations.yaml": """\
- id: hall
  alias: Hall by motion
  mode: restart
  triggers: [{trigger: state, entity_id: input_boolean.motion, to: "on"}]
  actions:
    - {action: light.turn_on, target: {entity_id: light.bed_light}}
    - wait_for_trigger: [{trigger: event, event_type: empty}]
    - {action: light.turn_off, target: {entity_id: light.bed_light}}
""",
    "scripts.yaml": """\
outer:
  sequence:
    - action: script.nap
nap:
  sequence:
    - delay: 0.6
    - {action: light.turn_off, target: {entity_id: light.ceiling_lights}}
    - delay: 600
plain:
  sequence:
    - event: plain
""",
}


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig(HOME)


def mcp(rig, *, allow_writes):
    calls = Calls(Session(Options(dir=str(rig.dir))), allow_writes=allow_writes, manual=False)

    def call(line, stdin=None, *, fails=False):
        blocks, failed = calls.call(line, Host(stdin))
        assert failed == fails, blocks
        return "\n".join(blocks)

    call.calls = calls
    return call


def suggested(text):
    return re.findall(r": handrail (.*)", text)[-1]


def test_a_run_that_waits_is_reported_and_goes_on(rig):
    call = mcp(rig, allow_writes=True)
    text = call("auto trigger hall")
    assert text.startswith("Started, and still running")
    assert "is now waiting at automations.yaml:7" in text
    assert "light.bed_light: off -> on" in text
    rig.rest("POST", "/api/events/empty")
    until(lambda: rig.state("light.bed_light")["state"] == "off", "the run goes on")
    text = call("script run outer")
    assert "in a delay of 10m at scripts.yaml:8" in text
    assert "light.ceiling_lights: on -> off" in text
    assert rig.state("script.nap")["state"] == "on"
    call("svc call script.turn_off entity_id=script.nap")
    assert call("script run plain").startswith("Done:")


def test_reading_is_reading(rig):
    flows = "/api/config/config_entries/flow"
    form = rig.rest("POST", flows, {"handler": "shopping_list"})
    rig.rest("POST", f"{flows}/{form['flow_id']}", {})
    rig.rest("POST", "/api/services/shopping_list/add_item", {"name": "Milk"})
    call = mcp(rig, allow_writes=False)
    journal = call("change ls")
    events = "entity_id=calendar.calendar_1 duration=24:00:00"
    for line, expected in {
        f"svc call calendar.get_events {events}": "Future Event",
        "svc call weather.get_forecasts entity_id=weather.demo_weather_south type=daily": "rainy",
        "svc call todo.get_items entity_id=todo.shopping_list": "Milk",
        f"request ha_call_service domain=calendar service=get_events {events}": "Future Event",
        "request ha_get_state entity_id=light.bed_light": "Bed Light",
        "request ha_get_states": "light.bed_light",
        "request ha_render_template template={{6*7}}": "42",
    }.items():
        assert expected in call(line), line
    for line in (
        "svc call todo.add_item entity_id=todo.shopping_list item=Eggs",
        "request ha_call_service domain=todo service=add_item entity_id=all item=Eggs",
        "request ha_fire_event event_type=empty",
    ):
        assert "read-only" in call(line, fails=True)
    assert call("change ls") == journal
    assert "--allow-writes" in call("auto set hall alias Lobby").splitlines()[-1]
    offered = rig.ws("get_services")
    for domain, _, name in (action.partition(".") for action in READING_ACTIONS):
        if domain in offered:
            assert offered[domain][name]["response"] == {"optional": False}


def test_first_guesses_work(rig):
    call = mcp(rig, allow_writes=True)
    for line, expected in {
        "entity get bed light": "id: light.bed_light",
        "automation list": "hall",
        "auto cat motion": "id: hall",
        "help ent show": "Usage: handrail ent show",
        "ent show office rgbw": "'office rgbw' was taken to mean 'light.office_rgbw_lights'",
        "svc call weather.get_forecasts type=daily": "weather.demo_weather_south",
        "svc call light.turn_off light.bed_light --dry-run": "turn_off on light.bed_light",
        "camera show": "camera.demo_camera_png",
        "find ceiling zeppelin": "These fit some: fan.ceiling_fan, light.ceiling_lights",
    }.items():
        assert expected in call(line), line
    for line, expected in {
        "ent show lights": "No entity",
        "ent show light.office": "No entity",
        "ent show light.bed_light light.ceiling_lights": "unrecognized",
        "ent disable 'office rgbw'": "No entity",
        "svc call light.turn_off entity_id='office rgbw'": "No entity",
        "svc call light.turn_off": "needs a target",
        "light.turn_on entity_id=light.bed_light": "svc call",
    }.items():
        assert expected in call(line, fails=True), line


def test_over_mcp_each_suggested_line_works_as_printed(rig):
    before = files_of(rig.config_dir)
    call = mcp(rig, allow_writes=True)
    preview = call("script set plain sequence.+ '{delay: 1}'")
    done = call(suggested(preview))
    assert (done.startswith("Done:"), "+++" in done) == (True, False)
    assert rig.ws("script/config", entity_id="script.plain")["config"]["sequence"][1] == {
        "delay": 1
    }
    assert "has been used" in call(suggested(preview), fails=True)
    assert call(suggested(call(suggested(done)))).startswith("Done:")
    assert files_of(rig.config_dir) == before

    refused = call("integration add group --confirm", fails=True)
    menu = call(suggested(refused))
    form = call(suggested(call(suggested(menu).replace("CHOICE", "light"))))
    answers = "name=Lamps entities=light.bed_light"
    call(suggested(call(suggested(form).replace("KEY=VALUE...", answers))))
    assert rig.state("light.lamps")


def test_a_stale_preview_is_not_confirmed(rig):
    call = mcp(rig, allow_writes=True)
    first, second = re.findall(
        r"handrail (confirm \S+)", call("script set plain alias A\nscript set plain alias B")
    )
    assert "Nothing was written" in call(f"{first}\n{second}", fails=True)
    assert rig.state("script.plain")["attributes"]["friendly_name"] == "A"
    call(suggested(call("undo")))


def test_several_lines_are_all_parsed_first_and_a_failure_stops_the_writes(rig):
    call = mcp(rig, allow_writes=True)
    switch = "svc call light.toggle entity_id=light.kitchen_lights"
    assert "Line 2" in call(f"{switch}\nent nope", fails=True)
    text = call(
        f"ent show light.nope\n# it's a comment\n{switch}\ntpl eval '{{{{ 6\n* 7 }}}}'", fails=True
    )
    assert ("Not run" in text, text.endswith("42\n")) == (True, True)
    assert rig.state("light.kitchen_lights")["state"] == "on"
    assert split_lines('a \\\n b\r\n\nc "d\\"\ne"') == ["a  b", 'c "d\\"\ne"']


async def test_a_long_call_runs_on_and_its_answer_is_fetched(rig):
    jobs = Jobs(mcp(rig, allow_writes=False).calls, seconds=1.2)
    finished = await jobs.call("watch --event knock --count 1", None, read_only=True)
    assert (finished.failed, finished.blocks[0].startswith("Still open")) == (False, True)
    while finished.blocks[0].startswith("Still open"):
        rig.rest("POST", "/api/events/knock", {"who": "there"})
        finished = await jobs.call(finished.blocks[0].split("Next: ")[1], None, read_only=True)
    assert '{"who":"there"}' in finished.blocks[0]
    assert (await jobs.call("wait 0badc0de", None, read_only=True)).failed


def test_confirm_in_a_shell(cli, rig, tmp_path):
    def run(*words, **options):
        return cli("--dir", rig.dir, *words, rig=False, env={"HOME": tmp_path}, **options)

    def as_printed(preview, **options):
        return cli(
            *shlex.split(suggested(preview.out)), rig=False, env={"HOME": tmp_path}, **options
        )

    before = files_of(rig.config_dir)
    preview = run("script", "create", "-f", "-", stdin="alias: New\nsequence: [{event: new}]\n")
    (stored,) = (tmp_path / ".handrail" / ".sessions").glob("*.previews/*")
    assert stored.stat().st_mode & 0o077 == 0
    done = as_printed(preview).out
    assert (done.startswith("Done:"), "+++" in done) == (True, False)
    assert rig.state("script.new")
    as_printed(run("undo"))
    assert files_of(rig.config_dir) == before

    toggle = run("svc", "call", "light.toggle", "entity_id=light.office_rgbw_lights", "--dry-run")
    assert [as_printed(toggle, check=False).code for _ in range(2)] == [0, 4]
    assert rig.state("light.office_rgbw_lights")["state"] == "off"

    for preview in (
        run("secret", "set", "door", stdin="hunter22"),
        run("script", "set", "plain", "variables.password", "hunter22"),
    ):
        assert "add: --confirm --plan" in preview.out
    assert list(stored.parent.iterdir()) == []


def test_every_line_that_the_source_suggests_is_a_command():
    for path in [*ROOT.glob("addon/src/**/*.py"), *ROOT.glob("client/**/*.py")]:
        for line in re.findall(r"`handrail ([a-z][^`\n]*)`", path.read_text()):
            if not line.startswith("completion"):
                check(re.sub(r"\{.*?\}", "X", line))


def test_a_line_that_needs_a_shell_says_so_over_mcp():
    assert reworded(
        "Run `handrail setup --force`, or `handrail app start x --confirm`.", TABLE
    ) == ("Run `handrail setup --force` (for the user, in a shell), or `handrail app start x`.")
