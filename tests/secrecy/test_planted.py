"""No read shows a planted secret to a gateway agent or over MCP."""

import re
import shlex
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.context import TABLE
from handrail_commands.framework.command import Effect
from handrail_commands.framework.options import Options
from tests.addon.gateway.parties import Party
from tests.secrecy.conftest import over_mcp, set_text
from tests.support import instance, until

SECRET = re.compile(r"zz[\w -]*|(?<![\w.])(?:4711|8642|975310)\b")
TARGETS = [
    *("hooked", "typed", "send", "away", "told", "yaml-board", "ui-board"),
    *("sensor.told", "input_text.door_pin", "input_text.safe", "input_text.tiny"),
    *("configuration.yaml", "automations.yaml", "packages/api.yaml", "esphome/plug.yaml"),
    *("custom_templates/links.jinja", "example", "pass"),
]
# What no example and no single name reaches.
MORE = [
    "config block automations.yaml hooked",
    "dash show yaml-board --raw",
    "dash show ui-board --raw",
    "ent hist sensor.told --attr note",
    "auto delete hooked",
    "scene delete away",
    "dash delete ui-board",
    "request ha_get_states",
    "request ha_get_logbook",
    *(f"request ha_get_history entity_id=input_text.{name}" for name in ("door_pin", "tiny")),
    "tpl eval \"{{ states('input_text.door_pin') }} {{ states('sensor.told') }}\"",
    "api rest GET /api/states",
    "api ws webhook/list",
]


def lines_of(command):
    """Its examples, and the command on each thing that holds a secret."""
    takes_a_name = any(not param.flags for param in command.params)
    names = TARGETS if takes_a_name else [""]
    brief = " --for 0.05s" if any("--for" in param.flags for param in command.params) else ""
    for line in (*command.examples, *(f"{command.name} {name}" for name in names)):
        yield line + brief


def assert_hidden(line, text):
    assert SECRET.findall(text) == [], f"{line}\n{text[:3000]}"


def test_home_assistant_itself_hands_them_out(rig):
    runs = [
        run for domain in ("script", "automation") for run in rig.ws("trace/list", domain=domain)
    ]
    handles = [{key: run[key] for key in ("domain", "item_id", "run_id")} for run in runs]
    traces = str([rig.ws("trace/get", **handle) for handle in handles])
    for secret in ("zz-old-777", "zz-before-the-edit", "zzword", "4711", "zzPIN1", "'zz'", "8642"):
        assert secret in traces


def test_no_read_shows_a_secret(rig, ask):
    reads = [command for command in TABLE.all_commands() if command.effect is Effect.READ]
    lines = [line for command in reads for line in lines_of(command)] + MORE
    for listing, show in (
        ("trace ls", "trace show"),
        ("log", "log show"),
        ("change ls", "change show"),
    ):
        lines += [f"{show} {row['id']}" for row in Party(rig.dir).json(listing)["items"]]
    masked = set()
    for line in lines:
        _, text = ask(f"{line} --json", "name: x")
        assert_hidden(line, text)
        assert not re.search('"code":"(internal|limit)"', text), f"{line}\n{text}"
        if "<redacted>" in text:
            assert_hidden(line, ask(line, "name: x")[1])
            masked.add(" ".join(shlex.split(line)[:2]))
    assert not ask("watch --for 0.05s")[0]
    assert masked >= {"auto cat", "trace show", "ent who", "ent hist", "config grep", "log show"}


@pytest.mark.parametrize("line", ["watch --event '*' --count 12", "watch --count 3"])
def test_no_event_shows_a_secret(rig, ask, line):
    values = iter(range(10_000))

    def stir():
        set_text(rig, "tiny", f"zz{next(values) % 2}")
        rig.rest("POST", "/api/services/script/send", {})
        return watching.done()

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(ask, f"{line} --json")
        until(stir, "events come")
    failed, text = watching.result()
    assert (failed, "<redacted>" in text) == (False, True), text
    assert_hidden(line, text)


def test_a_pin_that_is_cleared_at_once_is_hidden_where_it_is_quoted(rig, ask):
    """As from a keypad, which the recorder leaves out."""

    def stir():
        pin, keypad = f"zz{uuid.uuid4().hex[:6]}", {"entity_id": "input_text.keypad"}
        steps = [
            {"action": "input_text.set_value", "target": keypad, "data": {"value": pin}},
            {"action": "input_text.set_value", "target": keypad, "data": {"value": ""}},
            {"event": "quoted", "event_data": {"said": f"took {pin}"}},
        ]
        rig.ws("execute_script", sequence=steps)
        return watching.done()

    assert not ask("ent show input_text.keypad")[0]
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(ask, "watch --event quoted --count 3")
        until(stir, "events come")
    failed, text = watching.result()
    assert (failed, text.count("took <redacted>")) == (False, 3), text


def test_an_app_s_log_is_followed_over_mcp(rig):
    line = f"app logs {rig.addon.slug} --lines 500 --for 0.2s"
    failed, text = over_mcp(Options(dir=str(rig.dir)))(line)
    assert (failed, "is listening" in text) == (False, True), text


def test_over_mcp_without_the_add_on(rig, tmp_path):
    instance(tmp_path, HA_URL=rig.url, HA_TOKEN=rig.token, COMPANION_SLUG="not_installed")
    ask = over_mcp(Options(dir=str(tmp_path)))
    for line in ("ent who input_text.door_pin", "trace show typed", "dash show ui-board --raw"):
        failed, text = ask(line)
        assert (failed, "<redacted>" in text) == (False, True), text
        assert_hidden(line, text)
    assert_hidden("shell", Party(tmp_path)("ent who input_text.door_pin").out)


def test_a_folder_of_files_over_mcp(rig):
    ask = over_mcp(Options(config_dir=str(rig.config_dir)))
    for line in ("auto cat hooked", "config file automations.yaml", "auto delete hooked"):
        failed, text = ask(line)
        assert (failed, "<redacted>" in text) == (False, True), text
        assert_hidden(line, text)


def test_an_admin_gets_files_as_stored_but_no_resolved_secret(rig):
    admin = Party(rig.dir)
    assert "zz plain password" in admin("auto cat hooked").out
    for line in ("trace show send --full", "ent who input_text.door_pin", "changes", "change ls"):
        text = admin(line, "--json").out
        assert "<redacted>" in text
        assert not re.search("zz-old|zzword|zzPIN1|975310|zzTitle1|zz-before", text), line


def test_a_secret_that_is_a_plain_word_hides_no_trace(rig, ask):
    rig.rest("POST", "/api/services/script/welcome", {})
    for caller in (ask, lambda line: (False, Party(rig.dir)(line).out)):
        for line in ("trace show script.welcome", "trace ls welcome", "script show welcome"):
            failed, text = caller(line)
            assert (failed, "welcome" in text, "<redacted>" in text) == (False, True, False), text


@pytest.mark.parametrize("line", ["other: *zz12pass", "other: !zz12pass a", "other: @zz12pass"])
def test_an_error_does_not_quote_a_broken_secrets_file(rig, ask, line):
    path = rig.config_dir / "secrets.yaml"
    before = path.read_text()
    path.write_text(f"{before}{line}\n")
    try:
        answers = [ask(read)[1] for read in ("config check", "log tail", "log", "doctor")]
    finally:
        path.write_text(before)
    assert "secrets.yaml" in answers[0]
    for text in (*answers, ask("log tail")[1]):
        assert_hidden(line, text)


def test_the_audit_log_does_not_hold_what_an_agent_typed_into_a_password(rig):
    Party(rig.dir / "agent")(
        "svc call input_text.set_value entity_id=input_text.safe value=zzAudit"
    )
    assert rig.state("input_text.safe")["state"] == "zzAudit"
    admin = Party(rig.dir)
    row = admin.json("gateway audit")["items"][0]
    assert_hidden("audit", str(row) + admin("gateway show", row["id"]).out)
