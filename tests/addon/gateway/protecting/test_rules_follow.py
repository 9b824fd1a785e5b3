"""The policy holds references: they move with a rename, and leaving a rule needs consent."""

import json
import random

import pytest

from handrail_addon.gateway.policy import Policy
from handrail_addon.gateway.policy_file import names_in, with_names
from tests.support import until

WIDE = "rules:\n- allow: {action: '*'}\n- allow: {kind: [config, registry]}\n"


@pytest.fixture(scope="module", autouse=True)
def places(rig):
    rig.ws("config/label_registry/create", name="Care")
    for name in ("Study", "Yard"):
        rig.ws("config/area_registry/create", name=name)
    rig.ws("config/area_registry/update", area_id="study", name="Reading Room")
    rig.ws(
        "config/entity_registry/update", entity_id="light.desk", area_id="study", labels=["care"]
    )


def losses(party, line):
    return [loss["message"] for loss in party.json(line)["losses"] if loss["code"] == "leaves_rule"]


def test_a_rename_moves_the_rule_and_an_undo_moves_it_back(rig, admin, agent, policy):
    text = f"{WIDE}- deny: {{entity: [light.hall, 'Switch.Fountain']}}  # leave it\n"
    policy(text)
    places = admin.json("ref scan switch.fountain")["items"]
    assert "policy" in [place["kind"] for place in places]
    done = admin.json("ent rename switch.fountain switch.spring --confirm")
    assert "gateway policy" in done["diff"]
    assert admin.json("gateway policy show")["text"] == text.replace(
        "Switch.Fountain", "switch.spring"
    )
    denied = agent("svc call switch.turn_on entity_id=switch.spring", check=False)
    assert (denied.error["code"], rig.state("input_boolean.pump")["state"]) == ("denied", "off")
    admin("undo --confirm")
    assert admin.json("gateway policy show")["text"] == text


def test_a_rule_follows_an_area_that_it_knows_by_name(admin, policy, verdict):
    text = f"{WIDE}- deny: {{area: Reading Room}}\n"
    policy(text)
    admin("area set study --name Den --confirm")
    now = admin.json("gateway policy show")["text"]
    assert verdict("svc call light.toggle entity_id=light.desk", now)[0] == "deny"
    admin("undo --confirm")
    assert admin.json("gateway policy show")["text"] == text


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("label: care", "ent set-label light.desk --clear"),
        ("label: care", "label delete care"),
        ("area: study", "ent set-area light.desk yard"),
        ("area: study", "area delete study"),
        ("area: yard", "area delete yard"),
        ("area: study", "tpl delete desk"),
        ("entity: switch.fou*", "ent rename switch.fountain switch.spring"),
        ("entity: input_boolean.spare", "helper delete input_boolean.spare"),
        ("entity: input_boolean.spare", "ref replace input_boolean.spare input_boolean.night"),
        ("action: script.read", "script delete read"),
    ],
)
def test_to_leave_a_rule_is_a_loss(admin, agent, policy, rule, line):
    # The rule is for another agent, so only the loss can make this one wait.
    policy(f"{WIDE}- ask: {{agent: other, {rule}}}\n")
    (message,) = losses(admin, line)
    assert message.startswith("Rule 3 (ask)")
    assert admin(f"{line} --confirm", check=False).code == 1
    assert message in admin.json("gateway show", agent.ask(f"{line} --confirm"))["losses"]


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("area: [study, yard]", "ent set-area light.desk yard"),
        ("label: care", "ent set-area light.desk yard"),
        ("label: care", "ent rename light.desk light.table"),
        ("label: care", "ent set-label light.plain care"),
        ("domain: automation", "auto delete reading"),
    ],
)
def test_what_stays_under_its_rule_is_no_loss(admin, policy, rule, line):
    policy(f"rules: [deny: {{{rule}}}]")
    assert losses(admin, line) == []


def test_a_loss_can_be_accepted_and_doctor_then_reports_the_rule(rig, admin, policy):
    def stale():
        return [
            item["message"] for item in admin.json("doctor")["items"] if item["group"] == "policy"
        ]

    policy("rules: [deny: {label: care}, allow: {entity: light.plain}]")
    assert stale() == []
    line = "ent set-label light.desk --clear"
    admin(line, "--confirm", "--plan", admin.json(line)["plan"])
    assert stale() == ["Rule 1: no entity fits it"]
    admin("undo --confirm")
    rig.ws("config/entity_registry/update", entity_id="light.plain", new_entity_id="light.simple")
    found = stale()
    rig.ws("config/entity_registry/update", entity_id="light.simple", new_entity_id="light.plain")
    assert [message[:36] for message in found] == ["Rule 2: no entity fits 'light.plain'"]


def test_an_agent_cannot_widen_its_own_allow(admin, agent, policy):
    policy("rules: [allow: {kind: registry}, allow: {label: care}]")
    request = agent.ask("ent set-label switch.fountain care --confirm")
    assert "will also cover switch.fountain" in admin.json("gateway show", request)["losses"][0]
    assert agent.json("ent set-area switch.fountain yard")["policy"] == "allow"


@pytest.mark.parametrize("seed", range(30))
def test_names_are_changed_in_place_however_the_policy_is_written(seed):
    dice = random.Random(seed)
    quoted = dice.choice(["{}", "'{}'", '"{}"']).format
    first, second = quoted("light.a"), quoted("Front Hall")
    text = "# ü\nrules:\n" + dice.choice(
        [
            f"- deny: {{entity: {first}, area: [x, {second}]}}  # light.a\n",
            f"- deny:\n    entity:\n      - {first}  # light.a\n    area: {second}\n",
            f"- deny: {{entity: &e {first}, area: {second}}}\n- ask: {{entity: [*e]}}  # light.a\n",
            f"- deny: &m {{entity: {first}}}\n- ask: {{<<: *m, area: {second}}}  # light.a\n",
            f"- deny:\n    entity: >-\n      light.a\n    area: {second}  # light.a\n",
        ]
    )
    area = dice.choice(["hall", "on", "2", "a, b"])

    def moved(value, old_area):
        return json.loads(json.dumps(value).replace("light.a", "light.b").replace(old_area, area))

    changed = with_names(text, moved(names_in(text), "Front Hall"))
    wanted = [moved(rule.fields, "front hall") for rule in Policy(text).rules]
    assert [rule.fields for rule in Policy(changed).rules] == wanted
    assert "# light.a" in changed


def test_a_rule_follows_a_rename_while_the_gateway_is_off(rig, admin, policy):
    def switch_gateway(enabled):
        rig.stop_addon()
        rig.addon.saved_options["gateway"]["enabled"] = enabled
        rig.start_addon()

    policy("rules: [deny: {entity: switch.fountain}]")
    switch_gateway(enabled=False)
    try:
        assert admin("gateway policy show --json", check=False).error["code"] == "gateway_off"
        admin("ent rename switch.fountain switch.spring --confirm")
    finally:
        switch_gateway(enabled=True)
    assert admin.json("gateway policy show")["text"] == "rules: [deny: {entity: switch.spring}]"
    admin("undo --confirm")


def test_a_rename_in_the_ui_takes_nothing_out_of_a_deny_unasked(rig, verdict):
    policy = f"{WIDE}- deny: {{entity: switch.fountain}}\n"
    update = "config/entity_registry/update"
    rig.ws(update, entity_id="switch.fountain", new_entity_id="switch.spring")
    try:
        until(lambda: rig.state("switch.spring"), "it has its new id")
        decision, reasons = verdict("svc call switch.turn_on entity_id=switch.spring", policy)
        assert (decision, "may have been renamed" in reasons) == ("ask", True)
        assert verdict("svc call light.turn_on entity_id=light.desk", policy)[0] == "allow"
    finally:
        rig.ws(update, entity_id="switch.spring", new_entity_id="switch.fountain")
        until(lambda: rig.state("switch.fountain"), "it has its old id")


@pytest.mark.parametrize("kind", ["area", "label"])
def test_nor_does_the_rename_of_an_area_or_label_there(rig, admin, agent, policy, kind):
    registry = f"config/{kind}_registry"
    group = {f"{kind}_id": rig.ws(f"{registry}/create", name="Baby Room")[f"{kind}_id"]}
    member = group if kind == "area" else {"labels": list(group.values())}
    rig.ws("config/entity_registry/update", entity_id="switch.fountain", **member)
    policy(f"{WIDE}- deny: {{{kind}: Baby Room}}\n")
    try:
        rig.ws(f"{registry}/update", **group, name="Playroom")
        answer = agent.json("--no-wait svc call switch.turn_on entity_id=switch.fountain")
        assert rig.state("input_boolean.pump")["state"] == "off"
        assert "may have been renamed" in admin("gateway show", answer["id"]).out
    finally:
        rig.ws(f"{registry}/delete", **group)


@pytest.mark.parametrize(
    ("name", "decision"),
    [
        ("Garagentor", "ask"),
        ("Side gate", "ask"),
        ("Patio door blind", "allow"),
        ("Attic", "allow"),
    ],
)
def test_a_cover_without_a_class_is_a_door_if_its_name_says_so(rig, verdict, name, decision):
    attributes = {"friendly_name": name, "supported_features": 3}
    rig.rest("POST", "/api/states/cover.plain", {"state": "closed", "attributes": attributes})
    try:
        assert verdict("svc call cover.open_cover entity_id=cover.plain", WIDE)[0] == decision
    finally:
        rig.rest("DELETE", "/api/states/cover.plain")
