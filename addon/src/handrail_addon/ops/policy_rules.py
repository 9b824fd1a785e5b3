"""The gateway's policy as one more place that holds references, also while the gateway is off."""

from typing import TYPE_CHECKING, Any

from handrail_addon.addon import Addon
from handrail_engine.changes.resource import Resource
from handrail_engine.home import Home
from handrail_engine.protocol.assign import RemoveRegistryEntries
from handrail_engine.protocol.integrations import RunIntegrationDelete
from handrail_engine.protocol.policy_rules import ListStaleRules, ReviewRules, StaleRule
from handrail_engine.protocol.requests import PolicyKind
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json

from ._gateway import running_gateway

if TYPE_CHECKING:
    from handrail_addon.gateway.policy import Policy
    from handrail_addon.gateway.store import Store
    from handrail_engine.changes.planning import Plan


def _store(home: Home) -> "Store | None":
    if gateway := running_gateway(home):
        return gateway.store
    path = home.service(Addon).settings.data_dir / "gateway.db"
    if not path.exists():
        return None
    from handrail_addon.gateway.store import Store

    return Store(path)


def _policy(home: Home) -> "Policy | None":
    """The policy that is in force, or that will be when the gateway is turned on again."""
    if gateway := running_gateway(home):
        return gateway.policy
    store = _store(home)
    stored = store.run("SELECT value FROM settings WHERE name = 'policy'") if store else []
    if not stored:
        return None
    from handrail_addon.gateway.policy import Policy

    return Policy(stored[0]["value"])


class RuleNames(Resource):
    """The names in the policy's rules, by rule and field; there is one set, whatever the key."""

    policy_kind = PolicyKind.REGISTRY

    def read(self, home: Home, key: Any) -> Json:  # noqa: ARG002
        """As they are written."""
        if not (policy := _policy(home)):
            return {}
        from handrail_addon.gateway.policy_file import names_in

        return names_in(policy.text)

    def write(self, home: Home, key: Any, before: Json, after: Json) -> Any:  # noqa: ARG002
        """Change those that differ, and nothing else in the text."""
        from handrail_addon.gateway.policy_file import with_names

        policy = _policy(home)
        store = _store(home)
        if policy and store:
            text = with_names(policy.text, after)
            if gateway := running_gateway(home):
                gateway.set_policy(text)
            else:
                store.run("REPLACE INTO settings VALUES ('policy', ?)", text)
        return key

    def shown(self, value: Json) -> Json:
        """Nothing here is a credential."""
        return value


NAMES = RuleNames()


@ListStaleRules.handler
def stale(home: Home, _request: ListStaleRules) -> list[StaleRule]:
    """The rules that fit nothing in the home, with the reason."""
    policy = _policy(home)
    store = _store(home)
    if not (policy and store and policy.rules):
        return []
    from handrail_addon.gateway.home_index import HomeIndex
    from handrail_addon.gateway.staleness import stale_rules

    agents = [row["name"] for row in store.run("SELECT name FROM agents")]
    return [
        {"rule": rule.number, "decision": rule.decision, "message": message}
        for rule, message in stale_rules(HomeIndex(home), policy, agents)
    ]


@ReviewRules.handler
def review(plan: "Plan", _request: ReviewRules) -> None:
    """Let rules follow a renamed area or label, and name the protection that a plan ends."""
    draft = plan.draft
    removes = any(
        step.name in (RemoveRegistryEntries.op, RunIntegrationDelete.op) for step in plan.actions
    )
    if not draft.home.online or not (plan.files or plan.writes or removes):
        return
    for write in plan.writes:
        if write.resource == ResourceName.POLICY:
            from handrail_addon.gateway.presets import loosenings

            draft.warn("policy_loosened", *loosenings(write.before, write.after))
    policy = _policy(draft.home)
    if policy is None or not policy.rules:
        return
    from handrail_addon.gateway.coverage import Coverage

    if any(write.resource == ResourceName.GROUPING for write in plan.writes):
        names = Coverage(plan, policy).names_that_follow()
        if names != draft.read(ResourceName.POLICY_NAMES, "policy"):
            draft.write(ResourceName.POLICY_NAMES, "policy", names, label="gateway policy")
            if (
                draft.writes[-1].resource == ResourceName.POLICY_NAMES
                and draft.writes[-1] not in plan.writes
            ):
                plan.writes.append(draft.writes[-1])
    draft.losses += Coverage(plan, policy).losses()
