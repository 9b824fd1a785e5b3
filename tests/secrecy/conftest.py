"""A home with secrets planted in it, and the two kinds of caller that must never see one."""

import json
import urllib.request
from pathlib import Path

import pytest

from handrail.frontends.session import Session
from handrail.transport.instance import read_env
from handrail_commands.framework.host import Host
from handrail_commands.framework.options import Options
from handrail_commands.mcp_tool.calls import Calls
from handrail_engine.errors import UsageError
from rig import Rig
from tests.addon.gateway.parties import Party
from tests.support import until

POLICY = """
protect: {events: ask}
limits: {reads_per_minute: 86400}
rules: [allow: {kind: config}, allow: {action: '*'}]
"""
CARD = {"type": "iframe", "url": "https://example.invalid/?api_key=zz-in-a-dashboard"}


def set_text(rig, name, value):
    data = {"entity_id": f"input_text.{name}", "value": value}
    rig.rest("POST", "/api/services/input_text/set_value", data)


@pytest.fixture(scope="package")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("rig"), Path(__file__).with_name("home")) as rig:
        admin = Party(rig.dir)
        # The add-on never sees the first of these as a state.
        for value in ("zzPIN1", "975310"):
            set_text(rig, "door_pin", value)
        set_text(rig, "tiny", "zz")
        rig.ws("lovelace/dashboards/create", url_path="ui-board", title="UI")
        rig.ws("lovelace/config/save", url_path="ui-board", config={"views": [{"cards": [CARD]}]})
        urllib.request.urlopen(f"{rig.url}/api/webhook/zz-the-first-webhook-id", b"").close()
        until(lambda: "zz-in-a-message" in str(rig.ws("system_log/list")), "the script runs")
        admin("secret set replaced --confirm", stdin="zz-new-888")
        secrets = rig.config_dir / "secrets.yaml"
        secrets.write_text(secrets.read_text().replace("zz-before-the-edit", "zz-after-the-edit"))
        admin("auto set hooked variables.api_key zz-in-the-journal --confirm")
        admin("svc call input_text.set_value entity_id=input_text.safe value=zzTitle1")
        admin("gateway agent add claude --out", rig.dir / "agent")
        admin("gateway policy set -f - --confirm --force", stdin=POLICY)
        # What it knew of replaced secrets must outlast it.
        rig.stop_addon()
        rig.start_addon()
        yield rig


def through_gateway(rig):
    agent = Party(rig.dir / "agent")

    def ask(line, stdin=None):
        try:
            done = agent(f"--no-wait {line}", stdin=stdin, check=False)
        except UsageError as error:  # the line does not parse
            return True, error.message
        return done.code != 0, done.out + done.err

    return ask


def over_mcp(options):
    calls = Calls(Session(options), allow_writes=True, manual=False)

    def ask(line, stdin=None):
        blocks, failed = calls.call(f"{line} --full", Host(stdin))
        return failed, "\n".join(blocks)

    return ask


def over_http(rig):
    url = f"http://127.0.0.1:{rig.gateway_port}/mcp"
    token = read_env(rig.dir / "agent")["GATEWAY_TOKEN"]
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def ask(line, stdin=None):
        arguments = {"command": f"--no-wait {line} --full", "stdin": stdin}
        call = {"name": "handrail", "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        request = urllib.request.Request(url, body.encode(), headers | {"Accept": "*/*"})
        with urllib.request.urlopen(request) as reply:
            result = json.load(reply)["result"]
        blocks = [block.get("text", "") for block in result["content"]]
        # The add-on always delivers the manual, whose pages depend on what was asked before.
        answer = [block for block in blocks if not block.startswith(("# Handrail manual", "## "))]
        return result["isError"], "\n".join(answer)

    return ask


@pytest.fixture(params=["gateway", "mcp", "http"])
def ask(request, rig):
    """Run a command line; returns whether it failed, and all that it printed."""
    if request.param == "gateway":
        return through_gateway(rig)
    if request.param == "http":
        return over_http(rig)
    return over_mcp(Options(dir=str(rig.dir)))
