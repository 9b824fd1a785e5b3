"""What an agent can read, what it never sees, and what its text cannot bring to light."""

import json
import shlex
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail.context import TABLE, ClientContext
from handrail_commands.framework.command import Effect
from tests.support import files_of, needs_newest_core, until

HIDDEN = ("swordfish", "hook-of-the", "plain text password", "not-for-agents")
# These must stay closed. Any other read must work, unless its request declares itself closed.
CLOSED = ("api", "app ", "backup ", "secret ", "config diff", "companion logs", "companion rescue", "companion wireguard", "integration flows", "integration show", "gateway a", "gateway p", "gateway show", "update rehearse")  # fmt: skip
STDIN = {"test": "steps: [expect_no: lock.unlock]"}
EXAMPLES = [
    (c.name, e)
    for c in TABLE.all_commands()
    if c.effect is Effect.READ
    for e in c.examples
    if "--config-dir" not in e
]


@pytest.fixture(scope="module", autouse=True)
def rung(rig):
    """The doorbell has run, so its secrets are in a trace, a notification and the log."""
    urllib.request.urlopen(f"{rig.url}/api/webhook/hook-of-the-bell", b"").close()
    until(lambda: "swordfish" in str(rig.ws("system_log/list")), "the doorbell runs")


def assert_hides(rig, text):
    token = rig.state("image.porch")["attributes"]["access_token"]
    assert [each for each in (*HIDDEN, token, rig.token) if each in text] == []


@pytest.mark.parametrize(("name", "example"), EXAMPLES, ids=[name for name, _ in EXAMPLES])
def test_every_read_works_or_is_refused_on_purpose(
    agent, rig, name, example, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    sent, query = [], ClientContext.query
    monkeypatch.setattr(ClientContext, "query", lambda ctx, r: sent.append(r) or query(ctx, r))
    words = [
        "-" if word.endswith((".jinja", ".yaml")) and " -f " in example else word
        for word in shlex.split(example)
    ]
    if name == "log tail":
        needs_newest_core(rig, "the raw log")
    if name == "recorder top":
        needs_newest_core(rig, "the database's usage")
    brief = (
        ["--for", "0.1s"] if name == "watch" else ["--timeout", "1"] if name == "tpl eval" else []
    )
    done = agent("", *words, *brief, "--json", stdin=STDIN.get(name, "name: x"), check=False)
    assert_hides(rig, done.out + done.err)
    stays_closed = f"{name} ".startswith(CLOSED) and words != ["integration", "flows"]
    if stays_closed or not all(request.agents for request in sent):
        assert (done.code, done.error["code"]) == (1, "refused"), done
    elif done.err and done.error["code"] == "twin_off":
        assert done.code == 1
    elif name == "tpl eval":
        assert done.error["code"] == "withdrawn"
    elif done.err and "only the files that Home Assistant loads" not in done.err:
        # An example may name something that this home lacks.
        assert done.error["code"] in ("not_found", "auto_generated"), done


@pytest.mark.parametrize(
    "line",
    [
        "auto cat doorbell",
        "config file automations.yaml",
        "config file configuration.yaml",
        "config block automations.yaml let_in",
        "config grep webhook_id",
        "trace show doorbell --full --json",
        "log --json",
        "auto set doorbell triggers.0.local_only true",
        "auto delete doorbell",
        "ent show image.porch --json",
        "request ha_get_state entity_id=image.porch",
        "request ha_get_states",
    ],
)
def test_secrets_webhooks_and_tokens_are_masked(agent, rig, line):
    out = agent(line).out
    assert "<redacted>" in out
    assert_hides(rig, out)


def test_events_are_masked(agent, rig):
    def ring():
        rig.rest("POST", "/api/services/automation/trigger", {"entity_id": "automation.doorbell"})
        return watching.done()

    with ThreadPoolExecutor() as pool:
        watching = pool.submit(agent, "watch --event call_service --count 3 --json")
        until(ring, "events come")
    assert "<redacted>" in watching.result().out
    assert_hides(rig, watching.result().out)


def test_a_search_or_patch_cannot_probe_what_is_masked(agent):
    for guess in ("hook-of", "hook-ox"):
        assert agent.json("config grep", guess)["items"] == []
        patched = agent("config patch automations.yaml --all --new x --old", guess, check=False)
        assert patched.error["code"] == "not_found"
    assert agent("ent hist image.porch --attr access_token", check=False).code == 1
    assert agent("config file other/device.yaml", check=False).code == 1


def test_a_mask_is_never_written_and_keeps_the_value(agent, admin, rig, policy):
    policy("rules: [allow: {kind: config}, allow: {domain: [persistent_notification, system_log]}]")
    before = files_of(rig.config_dir)
    text = agent("auto cat doorbell").out.replace("Doorbell", "Bell")
    copied = agent("auto apply doorbell -f -", stdin=f"{text}description: <redacted>", check=False)
    assert copied.error["code"] == "masked_value"
    admin("gateway approve", request := agent.ask("auto apply doorbell -f - --confirm", stdin=text))
    assert (rig.config_dir / "automations.yaml").read_bytes() == before["automations.yaml"].replace(
        b"Doorbell", b"Bell"
    )
    assert_hides(rig, agent("change show", request).out + admin("gateway show", request).out)
    admin("undo --confirm")


def step(text):
    return f"alias: New\ntriggers: []\nactions:\n- action: system_log.write\n  data:\n    message: {text}\n"


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("auto create -f -", step("!secret greeting")),
        ("auto create -f -", step("!<!secret> greeting")),
        ("auto create -f -", step("!env_var SUPERVISOR_TOKEN")),
        ("auto create -f -", step("!include other/device.yaml")),
        ("auto create -f -", step("!include scenes.yaml")),
        ("auto create -f -", step("!include_dir_named other")),
        ("auto set doorbell description '!secret greeting'", None),
        ("auto set doorbell actions.1.action notify.persistent_notification", None),
        (
            "config patch automations.yaml --old '  variables:' --new '  variables:\n    copy: *note'",
            None,
        ),
        ("config patch automations.yaml --old '  variables:' --new '  description: |'", None),
        (
            "config patch automations.yaml --old 'message: !secret greeting\n        level' --new 'logger: !secret greeting\n        level'",
            None,
        ),
        (
            "config patch configuration.yaml --old 'intent:' --new 'intent: !include other/device.yaml'",
            None,
        ),
        (
            "config patch configuration.yaml --old 'intent:' --new 'intent: !secret greeting\nintent:'",
            None,
        ),
        ("config write new.yaml -f -", "a: !secret greeting\n"),
    ],
    ids=range(14),
)
def test_an_agent_s_text_cannot_load_or_move_a_secret(agent, rig, words, text):
    done = agent(words, stdin=text, check=False)
    assert (done.code, "agent may not" in done.err) == (1, True), done
    assert_hides(rig, done.err)


def test_handrail_s_own_wiring_is_not_the_agent_s_text(agent):
    assert (
        "!include"
        in agent("helper create --domain input_text --id note -f -", stdin="name: Note\n").out
    )


SENSOR = "name: Spy\nstate: \"{{ ('spy' ~ 6 * 7) | upper %s }}\"\n"


def test_its_own_jinja_is_rendered_only_as_the_policy_says(agent, admin, rig, policy):
    leak = "SPY42"
    policy("rules: [allow: {kind: config}, allow: {action: '*'}]")
    for tail in ("", "| int"):
        assert leak not in agent("tpl create -f -", stdin=SENSOR % tail).out
    assert (
        agent.json("--no-wait svc call logbook.log name=x 'message={{ 1 }}'")["status"] == "pending"
    )
    request = agent.ask("tpl eval '{{ 6 * 7 }}'")
    admin("gateway approve", request)
    assert agent.json("gateway wait", request)["result"] == 42

    policy("rules: [allow: {kind: config}, deny: {action: ha_render_template}]")
    assert agent("tpl eval '{{ 1 }}'", check=False).code == 1
    for tail, code in (("| int", 5), ("", 0)):
        request = agent.ask("tpl create -f - --confirm", stdin=SENSOR % tail)
        admin("gateway approve", request, check=False)
        done = agent("gateway wait --json", request, check=False)
        assert (done.code, leak in done.out + done.err) == (code, False)
    admin("undo --confirm")

    policy("rules: [allow: {action: ha_render_template}]")
    assert leak in agent("tpl create -f -", stdin=SENSOR % "").out
    assert agent("tpl eval '{{ 6 * 7 }}'").out == "42\n"
    assert_hides(
        rig, agent("request ha_render_template", "template={{ states.image.porch.attributes }}").out
    )


def test_the_simple_interface(cli, agent):
    def run(*words):
        return cli("--dir", agent.folder, *words, rig=False, check=False)

    policies = {tool["id"]: tool["policy"] for tool in run("tools").json["items"]}
    assert list(policies.values()) == [*["allow"] * 6, "ask", "ask", "deny"]
    assert run("request", "ha_get_state", "entity_id=lock.front_door").json["state"] == "locked"
    for tool in ("states", "services", "logbook", "history entity_id=lock.front_door"):
        assert json.loads(agent(f"request ha_get_{tool}").out)["items"]
    denied = run("request", "ha_fire_event", "event_type=x", "--no-wait")
    assert (denied.code, denied.out, "protect: events" in denied.err) == (1, "", True)
    for words in (
        "nope",
        "ha_get_state",
        "ha_get_state light.hall",
        "ha_get_config x=1",
        "ha_get_state entity_id=light.nope",
    ):
        assert agent(f"request {words}", check=False).code == 4


@pytest.mark.parametrize(
    "line",
    [
        "backup create --confirm",
        "secret set x --confirm",
        "gateway agent revoke claude",
        "gateway agent resume claude",
        "companion wireguard init",
        "gateway policy set -f - --confirm",
    ],
)
def test_administration_is_out_of_reach(agent, line):
    assert agent(line, stdin="rules: []", check=False).code == 1
