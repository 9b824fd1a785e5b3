"""Ways by which an answer reaches a model without the add-on's MCP."""

import itertools
import json
import threading
from contextlib import contextmanager

from handrail_commands.framework.options import Options
from tests.secrecy.conftest import over_mcp, set_text


def test_a_tool_call_in_a_batch_is_masked(cli, rig):
    shown = cli("config", "grep", "webhook_id:", "--json").json["items"][0]["text"]
    hook = shown.split("webhook_id:")[1].strip(" '\"}]").split(",")[0]
    call = json.dumps({"name": "config_grep", "arguments": {"pattern": "webhook_id:"}})
    out = cli("batch", stdin=f"{call}\nconfig grep webhook_id:\n").out
    for_model, _, for_person = out.partition("$ config grep")
    assert (hook in for_model, "webhook_id" in for_model, hook in for_person) == (False, True, True)


def test_with_the_addon_stopped_a_model_gets_nothing_but_the_way_to_start_it(rig):
    ask = over_mcp(Options(dir=str(rig.dir)))
    lines = (
        *(
            "log",
            "log tail",
            "trace ls",
            "doctor",
            "ent show sensor.told",
            "ent ls --domain sensor",
        ),
        "tpl eval \"{{ states('sensor.told') }}\"",
        "watch input_text.note --count 1 --for 60s",
        "svc call input_text.set_value entity_id=input_text.note value=unmasked",
    )
    rig.stop_addon()
    try:
        with telling_a_secret(rig):
            answers = {line: ask(line) for line in lines}
        assert [line for line, (_, text) in answers.items() if "zz-in-" in text] == []
        for line, (failed, text) in answers.items():
            assert (failed, "could show secrets" in text) == (True, True), (line, text)
        assert rig.state("input_text.note")["state"] != "unmasked"
        assert "could show secrets" not in ask("companion status")[1]
        assert not ask("companion logs")[0]
        plan = json.loads(ask(f"app start {rig.addon.slug} --json")[1])["plan"]
        assert not ask(f"confirm {plan}")[0]
        rig.run(rig.addon.until_listening())
        assert "<redacted>" in ask("ent show sensor.told")[1]
    finally:
        rig.stop_addon()
        rig.start_addon()


@contextmanager
def telling_a_secret(rig):
    """Keep changing a state that holds a secret, so that a stream has something to show."""
    done = threading.Event()

    def tell():
        for count in itertools.count():
            set_text(rig, "note", f"zz-in-a-message {count}")
            if done.wait(0.1):
                return

    thread = threading.Thread(target=tell)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        set_text(rig, "note", "")
