"""`app http` and `app ws`, through Core's ingress."""

import json
import shlex

import pytest

from handrail.frontends.session import Session
from handrail_commands.framework.host import Host
from handrail_commands.framework.options import Options
from handrail_commands.mcp_tool.calls import Calls
from rig.samples import FLOWS
from tests.support import instance

LOGS = shlex.quote(json.dumps({"command": "devices/logs", "message_id": "private-words"}))
IDS = """--transform 'response = [f["id"] for f in response]'"""


def journal(rig):
    return b"".join(path.read_bytes() for path in (rig.dir / ".handrail").glob("journal*"))


def test_a_get_is_a_read_that_carries_no_token(cli, do, rig, flows):
    changes = do("change ls")["total"]
    assert cli("app", "http", "flows", "flows?a=b c", "-H", "x-mine: 1").json == FLOWS
    assert do(f"app http local_flows /flows --offset 1 --limit 1 {IDS}")["response"] == ["n1"]
    assert do("app http flows /flows -X head")["status"] == 200
    assert flows.seen[0]["headers"]["X-Mine"] == "1"
    assert flows.seen[0]["headers"]["X-Hass-Source"] == "core.ingress"
    assert rig.token not in json.dumps(flows.seen)
    assert do("change ls")["total"] == changes


def test_front_ends_go_by_the_arguments(cli, rig, flows, tmp_path):
    instance(tmp_path / "one", HA_URL=rig.url, HA_TOKEN=rig.token)
    everywhere = ("--all", "--dir", tmp_path, "--json", "app", "http", "flows", "/flows")
    assert cli(*everywhere).json["items"][0]["response"] == FLOWS
    assert cli(*everywhere, "-X", "post").json["status"] == "preview"
    assert cli(*everywhere, "-X", "post", "--confirm", check=False).code == 1
    lines = "app show nope\napp http flows /flows\napp http flows /flows -d []"
    done = cli("batch", "--json", stdin=lines, check=False)
    assert [item["exit_code"] for item in done.json["items"]] == [4, 0, 1]
    mcp = Calls(Session(Options(dir=str(rig.dir))), allow_writes=False, manual=False)
    for line in ("http flows /flows -X get", "ws devices /ws --limit 1"):
        assert mcp.call(f"app {line}", Host())[1] is False
    assert {seen["method"] for seen in flows.seen} == {"GET"}


def test_a_response_that_cannot_be_shown_is_no_failed_post(rig, flows):
    mcp = Calls(Session(Options(dir=str(rig.dir))), allow_writes=True, manual=False)
    for more in ("--json --transform '\"x\" * 10**6'", "--fields nope", "--query 'abs(id)'"):
        assert mcp.call(f"app http flows /flows -d [] {more}", Host())[1] is False
    assert len(flows.seen) == 3


def test_a_post_is_sent_once_and_its_response_is_not_journalled(cli, do, rig, flows):
    body = '[{"id": "private-words", "type": "tab"}]'
    assert do(f"app http flows /flows -d '{body}' --dry-run")["status"] == "preview"
    assert flows.seen == ()
    rig.expire_sessions()
    done = cli("app", "http", "flows", "/flows", "-d", body, "--transform", "response['deployed']")
    assert done.out == "HTTP 200\n1\n"
    assert [seen["method"] for seen in flows.seen] == ["POST"]
    assert (flows.data_dir / "flows.json").read_text() == body
    assert "typed nodes" in do.error("app http flows /flows -d {}").message
    assert b"POST local_flows /flows" in journal(rig)
    assert not [w for w in (b"private-words", b"deployed", b"typed nodes") if w in journal(rig)]


def test_a_transform_that_fails_after_a_post_is_no_failed_post(do, flows):
    assert do.error("app http flows /flows -d [] --transform 'response ='").exit_code == 4
    assert flows.seen == ()
    done = do("app http flows /flows -d [] --transform 'response = response[3]'")
    assert (done["response"], "was sent" in done["warnings"][0]) == ({"deployed": 0}, True)


@pytest.mark.parametrize(
    "words",
    [
        "/../../states",
        "/..",
        "/a/%2e%2E/b",
        "/%252e%252e%252fb",
        r"'/a\..\b'",
        "/a%0d%0aX:1",
        "http://127.0.0.1:9/flows",
        "/flows -H 'Host: other'",
        "/flows -H 'A: b\r\nC: d'",
        "/flows -H 'Authorization: Bearer $token'",
        "/flows?t=$token",
        "/flows -d $token",
        "/flows -X TRACE",
    ],
)
def test_a_bad_request_is_never_sent(do, rig, flows, words):
    assert do.error(f"app http flows {words.replace('$token', rig.token)}").exit_code in (1, 4)
    assert flows.seen == ()


def test_failures_name_their_cause(do, rig, flows):
    assert do.error("app http flows /nope").code == "not_found"
    assert "WebSocket" in (error := do.error("app ws flows /flows")).message + error.hint
    rig.run(flows.stop())
    assert do.error("app http flows /flows").code == "app_stopped"


def test_a_port_goes_straight_to_the_container(cli, rig, flows):
    assert cli("app", "http", "flows", "/flows", "--port", flows.port).json == FLOWS
    assert not {"Cookie", "Authorization", "X-Ingress-Path"} & flows.seen[0]["headers"].keys()
    port = rig.supervisor.apps["local_devices"].port
    assert "server_info" in cli("app", "ws", "devices", "/ws", "--port", port, "--limit", 1).out


def test_a_noisy_socket_is_summarized_within_the_cap(cli, do, rig):
    out = cli("app", "ws", "devices", "/ws", "-d", *shlex.split(LOGS), "--idle", "0.5").out
    for kept in ("server_info", "INFO Reading", "[W][wifi", "[E][i2c", "... 37 folded"):
        assert kept in out
    assert "u001b" not in out
    whole = do(f"app ws devices /ws -d {LOGS} --no-summarize --until 'state 119'")
    assert (whole["stopped"], len(whole["response"])) == ("until", 124)
    assert b"private-words" not in journal(rig)


def test_slicing_comes_before_summarizing_and_that_before_transforming(do):
    code = "--transform 'response = [m.get(\"folded\", 0) for m in response]'"
    found = do(f"app ws devices /ws -d {LOGS} --offset 2 --limit 12 {code}")
    assert (found["stopped"], found["response"]) == ("limit", [0, 0, 8, 0, 0])


def test_how_listening_ends(do):
    closed = do("app ws devices /build --wait-for-close")
    assert closed["response"] == ["Compiling \ufffd", {"event": "exit", "code": 0}]
    assert (closed["stopped"], "warnings" in closed) == ("closed", False)
    never = do("app ws devices /ws --wait-for-close --for 0.5s")
    assert (never["stopped"], "before the app closed" in never["warnings"][0]) == ("time", True)
    assert do("app ws devices /ws --idle 0.3s")["stopped"] == "idle"


def test_a_capture_is_bounded_in_size(do, monkeypatch):
    monkeypatch.setattr("handrail.apps.capture.MAX_BYTES", 1000)
    found = do(f"app ws devices /ws -d {LOGS}")
    assert (found["stopped"], found["total"] < 20) == ("size", True)
