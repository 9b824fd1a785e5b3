"""Ways by which an answer reaches a model without the add-on's MCP."""

import json

import pytest

from handrail.context import TABLE
from handrail.frontends.session import Session
from handrail_commands.dispatch.parser import parse_line
from handrail_commands.framework.host import Host
from handrail_commands.framework.options import Options
from handrail_engine.errors import NoAddonError


class Model(Host):
    for_model = True


def test_a_tool_call_in_a_batch_is_masked(cli, rig):
    shown = cli("config", "grep", "webhook_id:", "--json").json["items"][0]["text"]
    hook = shown.split("webhook_id:")[1].strip(" '\"}]").split(",")[0]
    call = json.dumps({"name": "config_grep", "arguments": {"pattern": "webhook_id:"}})
    out = cli("batch", stdin=f"{call}\nconfig grep webhook_id:\n").out
    for_model, _, for_person = out.partition("$ config grep")
    assert (hook in for_model, "webhook_id" in for_model, hook in for_person) == (False, True, True)


def test_with_the_addon_stopped_a_model_gets_no_log_or_trace(rig):
    session = Session(Options(dir=str(rig.dir)))
    rig.stop_addon()
    try:
        for line in ("log", "trace ls", "doctor"):
            with (
                pytest.raises(NoAddonError, match="could show secrets"),
                session.running(parse_line(TABLE, line), Model()),
            ):
                pass
    finally:
        rig.start_addon()
