"""The official MCP client against `handrail mcp` on the rig."""

import contextlib
import json
import os
import re
import shlex

from mcp import Client, StdioServerParameters, stdio_client

from handrail.context import TABLE
from handrail_commands.dispatch.parser import parse_line
from handrail_commands.framework.command import Effect
from handrail_commands.output.narrow import tokens
from rig.wire import Wire
from tests.conftest import HANDRAIL
from tests.support import files_of, instance

BROKEN = """
id: water
alias: Water the ferns
triggers: [{trigger: event, event_type: water}]
conditions: [{condition: state, entity_id: input_boolean.gone, state: "on"}]
actions: [{event: watered}]
"""
# Writes that look like reads.
DISGUISED = [
    f"app http flows {rest}"
    for rest in (
        "/flows -X post",
        "/flows -X ' delete '",
        "/flows --method=put",
        "/flows -d []",
        "/flows -d ''",
        "/flows -X GET -d []",
        "/flows -X GET -X POST",
        "/flows -H 'X-HTTP-Method-Override: DELETE'",
        "/flows -X head -H 'x-http-method: PUT'",
        "/flows -H 'X-Method-Override:POST'",
        "/flows?_method=DELETE",
        "/flows%3Fa=1%26%5Fmethod=PUT",
    )
] + ["app ws devices /ws -d ''", "app ws devices /ws -H 'X-HTTP-Method-Override: POST'"]


def _writing_example(command):
    return next(
        line for line in command.examples if parse_line(TABLE, line).effect is not Effect.READ
    )


@contextlib.asynccontextmanager
async def session(folder, *flags):
    server = StdioServerParameters(
        command=str(HANDRAIL),
        args=["mcp", "--dir", str(folder), *flags],
        env={"HANDRAIL_TWIN_PYTHON": os.environ["HANDRAIL_TWIN_PYTHON"]},
    )
    async with Client(stdio_client(server)) as client:

        async def call(command, **more):
            result = await client.call_tool("handrail", {"command": command, **more})
            return result.is_error, [block.text for block in result.content]

        yield client, call


async def confirm(call, command, **more):
    failed, (preview, *_) = await call(command, **more)
    assert not failed, preview
    plan = re.search(r"handrail confirm (\w+)", preview)[1]
    failed, (done, *_) = await call(f"{command} --confirm --plan {plan}", **more)
    assert (failed, done[:5]) == (False, "Done:"), done


async def test_a_diagnosis_and_a_confirmed_fix(rig):
    before = files_of(rig.config_dir)
    async with session(rig.dir, "--allow-writes") as (_, call):
        await confirm(call, "auto create -f -", stdin=BROKEN)
        rig.rest("POST", "/api/events/water")
        assert "input_boolean.gone" in (await call("auto why 'Water the ferns'"))[1][0]
        fix = "auto set water conditions.0.entity_id input_boolean.heating"
        for refused in (f"{fix} --confirm", f"{fix} --confirm --plan 0123456789ab"):
            assert (await call(refused))[0]
        await confirm(call, fix)
        config = rig.ws("automation/config", entity_id="automation.water_the_ferns")["config"]
        assert config["conditions"][0]["entity_id"] == "input_boolean.heating"
        await confirm(call, "undo")
        await confirm(call, "undo")
    assert files_of(rig.config_dir) == before


async def test_the_tool_list_and_the_manual(rig):
    async with session(rig.dir) as (client, call):
        listed = await client.list_tools()
        assert [tool.name for tool in listed.tools] == ["handrail"]
        assert tokens(listed.model_dump_json(by_alias=True, exclude_none=True)) < 300
        first, second, third = [
            (await call(line))[1] for line in ("scene ls", "scene ls", "tpl ls")
        ]
        assert first[0] == second[0]
        assert first[1].startswith("# Handrail")
        assert "## scene" in first[1]
        assert len(second) == 1
        assert third[1].startswith("## tpl")
        manual = await client.read_resource("handrail://manual")
        assert "## auto" in manual.contents[0].text
    async with session(rig.dir, "--no-manual-inject") as (_, call):
        assert len((await call("scene ls"))[1]) == 1


async def test_nothing_writes_in_read_only_mode(rig, tmp_path):
    writers = [c for c in TABLE.all_commands() if c.effect in (Effect.CHANGE, Effect.ACTION)]
    with Wire(rig.url) as wire:
        instance(tmp_path, HA_URL=wire.url, HA_TOKEN=rig.token)
        async with session(tmp_path, "--no-manual-inject") as (_, call):
            lines = [(c, _writing_example(c)) for c in writers]
            for command, line in [*lines, *((parse_line(TABLE, x).command, x) for x in DISGUISED)]:
                words = [w for w in shlex.split(line) if w != "--dry-run"]
                failed, (text, *_) = await call(
                    shlex.join(["--json", "--confirm", "--plan", "x", *words])
                )
                assert (failed, json.loads(text)["error"]["code"]) == (True, "read_only"), (
                    command.name
                )
            assert wire.connections == 0


async def test_no_example_changes_the_home_in_read_only_mode(cli, rig):
    def home():
        states = {
            s["entity_id"]: s["state"] for s in rig.ws("get_states") if "sun" not in s["entity_id"]
        }
        registries = [
            rig.ws(f"config/{name}_registry/list") for name in ("entity", "area", "label")
        ]
        apps = [
            (app.state, app.options, [seen for seen in app.seen if seen["method"] != "GET"])
            for app in rig.supervisor.apps.values()
            if app is not rig.addon
        ]
        journal = cli("change", "ls", "--json").json
        return files_of(rig.config_dir), states, registries, apps, journal

    before = home()
    async with session(rig.dir, "--no-manual-inject") as (_, call):
        for command in TABLE.all_commands():
            for line in command.examples:
                example = re.sub(r"https?://[^/ ]+", "http://127.0.0.1:9", line)
                example = example.replace("--for 1m", "--for 1s")
                text = (await call(f"--timeout 1 {example}", stdin="name: X\nstate: 1\n"))[1][0]
                assert "Handrail failed with" not in text, example
                assert "The add-on failed with" not in text, example
    assert home() == before


async def test_a_call_cannot_leave_its_home_or_touch_the_host(rig, tmp_path):
    private = tmp_path / "private.jinja"
    private.write_text("private words")
    lines = [
        f"tpl eval -f {private}",
        f"svc call light.turn_on -d @{private}",
        f"scene ls --dir {rig.dir}",
        f"--config-dir {rig.config_dir} scene ls",
        "--all scene ls",
        f"setup --url {rig.url} --token x",
        "batch -f -",
        "mcp --allow-writes",
        "instances ls",
        f"app http flows /flows --port {rig.supervisor.apps['local_flows'].port}",
        f"app http flows /flows -d [] --port {rig.supervisor.apps['local_flows'].port}",
        f"app ws devices /ws --port {rig.supervisor.apps['local_devices'].port}",
        f"app http flows /flows -d @{private}",
    ]
    async with session(rig.dir, "--allow-writes", "--no-manual-inject") as (_, call):
        for line in lines:
            failed, (text,) = await call(f"{line} --json", stdin="scene ls")
            assert (failed, json.loads(text)["error"]["code"]) == (True, "refused"), line
        nested = await call("change apply -f -", stdin=f"- config write a.yaml -f {private}")
        assert (nested[0], "private words" in nested[1][0]) == (True, False)
        assert (await call("tpl eval '$(echo x) `y` > z'"))[1] == ["$(echo x) `y` > z\n"]


async def test_an_oversized_document_is_refused_with_a_hint(rig):
    async with session(rig.dir, "--no-manual-inject") as (_, call):
        failed, (text,) = await call("tpl eval \"{{ 'x' * 100000 }}\"")
        assert failed
        assert "over 20,000 tokens" in text
        assert "--query" in text


async def test_the_connection_stays_warm_and_survives_restarts(make_rig, tmp_path):
    rig = make_rig()
    reads = ("tpl eval '{{ 1 }}'", "scene ls")
    with Wire(rig.url) as wire:
        instance(tmp_path, HA_URL=wire.url, HA_TOKEN=rig.token)
        async with session(tmp_path, "--no-manual-inject") as (_, call):
            answers = [await call(line) for line in reads]
            assert not any(failed for failed, _ in answers)
            wire.reset()
            assert [await call(line) for line in reads] == answers
            assert wire.connections == 0
            rig.stop_core()
            assert (await call(reads[0]))[0]
            rig.start_core()
            assert [await call(line) for line in reads] == answers
            rig.reinstall_addon()
            assert [await call(line) for line in reads] == answers
