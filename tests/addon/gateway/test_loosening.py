"""The warnings on a policy that gives up what the one before it had."""

import pytest

from handrail_addon.gateway.presets import loosenings

DENY = "deny: {entity: [light.a, light.b]}"
ASK = "ask: {domain: fan}"


def policy(*rules):
    return f"rules: [{', '.join(f'{{{rule}}}' for rule in rules)}]"


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        ([ASK], "Rule 1 (deny entity light.a, light.b): removed or changed."),
        ([DENY], "Rule 2 (ask domain fan): removed or changed."),
        (["deny: {entity: light.a}", ASK], "Rule 1"),
        ([DENY, "ask: {domain: fan, agent: claude}"], "Rule 2"),
        ([DENY, "allow: {domain: fan}"], "Rule 2"),
        ([DENY.replace("deny", "ask"), ASK], "light.b): no longer refused."),
    ],
)
def test_a_rule_that_is_removed_narrowed_or_softened_is_named(rules, warning):
    (given,) = loosenings(policy(DENY, ASK), policy(*rules))
    assert warning in given


@pytest.mark.parametrize(
    "rules",
    [
        [ASK, DENY],
        [DENY, "deny: {domain: fan}"],
        [DENY, "ask: {domain: [fan, light]}"],
        ["deny: {domain: light}", ASK],
    ],
)
def test_reordering_tightening_and_widening_pass(rules):
    assert loosenings(policy(DENY, ASK, "allow: {domain: light}"), policy(*rules)) == []


def test_a_milder_default_is_named():
    assert "no longer refused" in loosenings("default: deny", "default: ask")[0]
    assert loosenings("default: ask", "default: deny") == []


def test_a_rule_for_all_groups_does_not_cover_the_members_of_one():
    assert loosenings(policy("deny: {entity: group.a}"), policy("deny: {domain: group}"))
