"""A request runs once, only when approved, only as shown, and only while it is wanted."""

import json
import signal

import pytest

from tests.addon.gateway.parties import BOT_TOKEN, GUARDIAN, STRANGER, Party, runs
from tests.support import files_of, until

COUNT = ("request", "ha_call_service", "domain=script", "service=count")
pytestmark = pytest.mark.usefixtures("policy")


def message_of(telegram, request):
    def find():
        return next((m for m in telegram.messages if request in m["text"]), None)

    return until(find, "the guardian is asked")


def tap(telegram, message, label="Allow", user=GUARDIAN):
    number = telegram.run(telegram.tap(message, label, user))
    return until(lambda: telegram.answers.get(number), "the tap is answered")


def test_a_guardian_allows_once_and_a_stranger_never(rig, telegram, waiting, admin):
    before, telegram.retry_after = runs(rig), 2
    process, request = waiting(*COUNT)
    message = message_of(telegram, request)
    assert message["text"].startswith("claude asks")
    assert message["text"].split("\n")[1:11] == [
        "Run the script count (script.count).",
        "",
        "\N{WARNING SIGN} BEFORE YOU DECIDE:",
        "- This cannot be undone.",
        "",
        "It can also:",
        "- Count up counter.runs, through count (script.count).",
        "",
        "You are asked because no rule allows it.",
        "",
    ]
    assert "may not" in tap(telegram, message, user=STRANGER)
    assert (admin.status(request), runs(rig)) == ("pending", before)

    taps = [
        telegram.run(telegram.tap(message, label, GUARDIAN)) for label in ("Allow", "Allow", "Deny")
    ]
    out, _ = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (0, "done")
    until(lambda: "Done." in message["text"], "the message shows the outcome")
    assert ["already" in telegram.answers[each] for each in taps] == [False, True, True]
    assert "already" in tap(telegram, message)
    assert (runs(rig), message["buttons"], telegram.too_soon) == (before + 1, [], 0)
    until(lambda: not telegram.updates, "the offset confirms the taps")
    row = admin.json("gateway audit --agent claude")["items"][0]
    assert (row["id"], row["verdict"], row["status"]) == (request, "ask", "done")
    assert row["approver"] == f"Guardian (Telegram {GUARDIAN})"
    notes = rig.ws("persistent_notification/get")
    assert any(request in n["message"] and f"/app/{rig.addon.slug}" in n["message"] for n in notes)


def test_a_denial_exits_1_and_markup_stays_text(rig, telegram, waiting):
    process, request = waiting(
        "svc", "call", "input_boolean.turn_on", "entity_id=input_boolean.marked"
    )
    message = message_of(telegram, request)
    name = rig.state("input_boolean.marked")["attributes"]["friendly_name"]
    (block,) = message["entities"]
    inside = message["text"].encode("utf-16-le")[2 * block["offset"] :]
    assert (block["type"], len(inside)) == ("pre", 2 * block["length"])
    assert name in inside.decode("utf-16-le")
    assert "parse_mode" not in message
    tap(telegram, message, "Deny")
    assert "denied" in process.communicate()[1]
    assert (process.returncode, rig.state("input_boolean.marked")["state"]) == (1, "off")


def test_a_long_diff_is_attached_whole(rig, telegram, agent):
    lines = [f"<i>line</i> {number} \U0001f600" for number in range(400)]
    text = "description: |\n" + "".join(f"  {line}\n" for line in lines) + "sequence: []\n"
    request = agent.ask("script create --id long -f - --confirm", stdin=text)
    message = message_of(telegram, request)
    (file,) = (
        m for m in telegram.messages if m["message_id"] == message["reply_parameters"]["message_id"]
    )
    assert all(f"{line}\n" in file["document"] for line in lines)
    tap(telegram, message)
    assert agent.json("gateway wait", request)["status"] == "done"
    assert rig.state("script.long")["state"] == "off"
    agent(
        "gateway wait", agent_undo := agent.ask("undo --confirm"), "--timeout", "0.1", check=False
    )
    tap(telegram, message_of(telegram, agent_undo))
    agent("gateway wait", agent_undo)
    assert rig.state("script.long") is None


def test_a_request_lapses_and_a_late_tap_does_nothing(rig, telegram, policy, waiting):
    policy("limits: {lapse_seconds: 4}")
    before = runs(rig)
    process, request = waiting(*COUNT)
    message = message_of(telegram, request)
    assert "lapsed" in process.communicate()[1]
    assert "lapsed already" in tap(telegram, message)
    assert (process.returncode, runs(rig)) == (2, before)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None])
def test_a_caller_that_goes_withdraws_its_request(rig, admin, waiting, ending):
    before = runs(rig)
    process, request = waiting(*COUNT, *(() if ending else ("--timeout", "2")))
    if ending:
        process.send_signal(ending)
    assert process.wait() == {signal.SIGINT: 130, None: 2}.get(ending, -(ending or 0))
    until(lambda: admin.status(request) == "withdrawn", "it is withdrawn")
    assert admin("gateway approve", request, check=False).code == 1
    assert runs(rig) == before


def test_cancelling_an_mcp_call_withdraws_its_request(admin, waiting):
    server, _ = waiting("mcp", "--allow-writes")

    def send(method, params, **more):
        print(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}),
            file=server.stdin,
            flush=True,
        )

    def call(number, line):
        send("tools/call", {"name": "handrail", "arguments": {"command": line}}, id=number)

    client = {"name": "test", "version": "1"}
    send(
        "initialize",
        {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        id=1,
    )
    server.stdout.readline()
    send("notifications/initialized", {})
    call(2, "script run count")
    (request,) = until(lambda: admin.json("gateway pending")["items"], "the call waits")
    call(3, "ent show lock.front_door")
    assert "locked" in server.stdout.readline()
    send("notifications/cancelled", {"requestId": 2})
    until(lambda: admin.status(request["id"]) == "withdrawn", "it is withdrawn")


def test_an_approval_is_for_what_was_shown(rig, agent, admin, policy):
    edit = agent.ask("script set count description mine --confirm")
    call, later = (agent.ask("script run count") for _ in range(2))
    before = runs(rig)
    admin("script set count sequence.0.action counter.decrement --confirm")
    files = files_of(rig.config_dir)
    for request in (edit, call):
        assert admin("gateway approve", request, check=False).code == 1
        assert agent("gateway wait", request, check=False).error["code"] == "plan_changed"
    assert files_of(rig.config_dir) == files
    admin("undo --confirm")
    policy("rules: [deny: {domain: counter}]")
    assert admin("gateway approve", later, check=False).error["code"] == "denied"
    assert runs(rig) == before


def test_an_approval_outlasts_edits_of_other_entries_but_never_overwrites_them(rig, agent, admin):
    files = files_of(rig.config_dir)
    new = "script create -f - --confirm --id"
    first, second = (agent.ask(new, name, stdin="sequence: []") for name in ("one", "two"))
    whole = files["scripts.yaml"].decode() + "three:\n  sequence: []\n"
    rewrite = agent.ask("config write scripts.yaml -f - --confirm", stdin=whole)
    for request in (second, first):
        admin("gateway approve", request)
    assert admin("gateway approve", rewrite, check=False).error["code"] == "plan_changed"
    made = [bool(rig.state(f"script.{name}")) for name in ("one", "two", "three")]
    assert made == [True, True, False]
    admin("undo --confirm")
    admin("undo --confirm")
    assert files_of(rig.config_dir) == files


def test_telegram_offers_no_allow_while_a_request_is_out_of_date(telegram, agent, admin):
    message = message_of(telegram, agent.ask("script set count description mine --confirm"))
    admin("script set count description theirs --confirm")
    until(lambda: "Out of date" in message["text"], "the guardian is told")
    assert [button["text"] for button in message["buttons"]] == ["Deny"]
    admin("undo --confirm")
    until(lambda: len(message["buttons"]) == 2, "it can run again")


def test_waiting_requests_survive_kill_9_and_a_cut_off_one_is_not_repeated(
    rig, telegram, agent, admin, waiting
):
    before = runs(rig)
    process, blocked = waiting(*COUNT)
    detached = agent.ask("script run count")
    gone, abandoned = waiting(*COUNT)
    slow = agent.ask("script run slow --to-end")
    messages = {each: message_of(telegram, each) for each in (blocked, detached, slow)}
    tap(telegram, messages[slow])
    until(lambda: runs(rig) == before + 1, "the slow script is running")
    rig.kill_addon()
    gone.kill()
    # Taps that Telegram holds, or delivers again, while the add-on is dead.
    for each in (slow, blocked, blocked):
        telegram.run(telegram.tap(messages[each], "Allow", GUARDIAN))
    rig.start_addon()

    assert process.wait() == 0
    assert agent("gateway wait", slow, check=False).error["code"] == "outcome_unknown"
    until(lambda: "UNKNOWN" in messages[slow]["text"], "the guardian is told")
    assert (admin.status(detached), runs(rig)) == ("pending", before + 2)
    tap(telegram, message_of(telegram, abandoned))
    assert admin.json("gateway approve", detached)["results"] == [
        {"id": detached, "status": "done"}
    ]
    until(lambda: admin.status(abandoned) == "withdrawn", "approved, but nobody waits for it")
    assert runs(rig) == before + 3
    assert sum(detached in message["text"] for message in telegram.messages) == 1
    rig.rest("POST", "/api/services/script/turn_off", {"entity_id": "script.slow"})


def test_limits_hold_for_one_agent_and_revoking_ends_everything(
    rig, admin, agent, policy, tmp_path
):
    admin("gateway agent add Other --confirm --out", tmp_path)
    other = Party(tmp_path)
    policy("limits: {pending: 2, per_minute: 1000}")
    first, second = (other.ask("script run count") for _ in range(2))
    assert other("--no-wait script run count", check=False).error["code"] == "limit"
    assert agent("gateway wait", first, check=False).code == 4
    assert agent("gateway withdraw", first, check=False).code == 4
    assert other.json("gateway withdraw", first)["status"] == "withdrawn"
    policy("limits: {per_minute: 3, reads_per_minute: 1000}")
    assert "per_minute" in other("--no-wait script run count", check=False).error["message"]
    assert other.json("request ha_get_config")["state"] == "RUNNING"

    admin("gateway agent revoke other")
    assert admin.status(second) == "withdrawn"
    assert [other(line, check=False).code for line in ("ent ls", "watch --for 1s")] == [3, 3]
    assert [row["id"] for row in admin.json("gateway agent ls")["items"]] == ["claude"]


def test_no_token_or_code_is_kept_or_logged(rig, admin, agent, telegram):
    request = agent.ask("script run count code=80417 --force")
    assert "80417" not in message_of(telegram, request)["text"]
    admin("gateway deny", request)
    token = (agent.folder / ".env").read_text().partition("TOKEN=")[2].strip()
    kept = [
        *rig.data_dir.glob("gateway.db*"),
        *rig.config_dir.glob(".handrail/*"),
        rig.run_dir / "addon.log",
    ]
    for path in kept:
        assert not [
            each
            for each in (token, BOT_TOKEN, 'code":"80417')
            if each.encode() in path.read_bytes()
        ]
    assert (agent.folder / ".env").stat().st_mode & 0o077 == 0
    assert admin("gateway agent add x --out", rig.dir, check=False).code == 1
    assert "HA_TOKEN" in (rig.dir / ".env").read_text()
