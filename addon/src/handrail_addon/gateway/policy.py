"""A policy's verdict on what a plan does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from handrail_engine.ha.entities import domain_of
from handrail_engine.protocol.services import READING_ACTIONS

from .deed import CONSENT, FIRE, FOLLOWS, HAPPENS, RENDER, Deed
from .policy_file import ALLOW, ASK, DECISIONS, DEFAULT, DENY, PROTECT, RULES, read

__all__ = ["ALLOW", "ASK", "DEFAULT", "DENY", "Policy", "Rule", "Verdict"]

JINJA = "new Jinja"
NO_RULE = "no rule allows it"
_ANY_DOMAIN = ("scene.apply", *(f"homeassistant.{v}" for v in ("turn_on", "turn_off", "toggle")))
# The fields of a rule that pick entities; the others say who may do what to them.
_PICKING = ("domain", "entity", "area", "label")
# These report on other entities, and do not work by them.
_REPORTING = ("sensor", "binary_sensor", "event", "image", "weather", "device_tracker", "update")


def fits(pattern: str, names: Iterable[str]) -> bool:
    """Whether any name fits a pattern, in which only `*` is special."""
    escaped = pattern.replace("[", "[[]").replace("?", "[?]")
    return any(name and fnmatchcase(name, escaped) for name in names)


@dataclass(frozen=True)
class Rule:
    """All of its fields must fit; of a field's values, any."""

    number: int
    decision: str
    fields: dict[str, list[str]]

    def covers(self, agent: str, deed: Deed) -> bool:
        """Whether the rule speaks of this deed."""
        domains = deed.domains
        actions = [deed.action, *deed.amounts_to]
        if self.decision == ALLOW:
            # `allow: {domain: light}` lets lights be switched, not renamed or reprogrammed.
            if "kind" not in self.fields and not deed.action:
                return False
            domains = domains[:1] if deed.action in _ANY_DOMAIN else domains[-1:]
            actions = [deed.action]
        elif deed.counted and not self.extends_to_parts(deed.entity):
            return False
        kind = "call" if deed.kind == FOLLOWS else deed.kind
        facts = _facts(deed) | {"agent": [agent], "kind": [kind]}
        facts |= {"action": actions, "domain": domains}
        prospect = deed.prospect
        if prospect is None:
            return self._fits(facts)
        # An `allow` must hold however a new entity turns out; the others, if it may turn out so.
        if self.decision == ALLOW:
            return all(self._fits(facts | {"entity": [entity]}) for entity in prospect.ids)
        possible = {"entity": prospect.ids, "area": prospect.areas, "label": prospect.labels}
        return self._fits({**facts, **possible})

    def picks(self, deed: Deed) -> bool:
        """Whether it speaks of a deed's entity, whoever does whatever to it."""
        return self._fits(_facts(deed))

    def _fits(self, facts: dict[str, Iterable[str]]) -> bool:
        for field, patterns in self.fields.items():
            if field in facts and not any(fits(pattern, facts[field]) for pattern in patterns):
                return False
        return True

    def extends_to_parts(self, entity: str) -> bool:
        """A sensor or a plain group stands for its sources only if the rule spells it out."""
        if domain_of(entity) in (*_REPORTING, "group"):
            return entity in self.fields.get("entity", ())
        return True

    def does_as_much_as(self, other: "Rule") -> bool:
        """Whether, for an entity that both pick, this one makes the other needless."""
        if self.decision != other.decision and (self.decision, other.decision) != (DENY, ASK):
            return False
        if self.decision == ALLOW and ("kind" in self.fields) != ("kind" in other.fields):
            return False
        for field, patterns in self.fields.items():
            if field in _PICKING or "*" in patterns:
                continue
            if not set(patterns).issuperset(other.fields.get(field, ["*"])):
                return False
        return True

    def names(self, deed: Deed) -> bool:
        """Whether it spells the deed out, with no wildcard."""
        actions = self.fields.get("action", ())
        entities = self.fields.get("entity", ())
        if deed.kind in ("render", "event"):
            return deed.action in actions or "kind" in self.fields
        if deed.kind != "call" or deed.computed:
            return False
        return deed.entity in (*entities, *actions) if deed.entity else deed.action in actions


def _facts(deed: Deed) -> dict[str, Iterable[str]]:
    entity = deed.entity
    return {
        "domain": [domain_of(entity)],
        "entity": [entity],
        "area": deed.areas,
        "label": deed.labels,
    }


NO_RULE = "no rule allows it"


class Verdict(NamedTuple):
    """The strictest decision on any deed, and the deeds that led to it."""

    decision: str
    reasons: list[str]
    # The same without their deeds.
    causes: list[str]


class Policy:
    """Deny beats ask, and ask beats allow, whatever the order of the rules."""

    def __init__(self, text: str) -> None:
        settings = read(text)
        self.text = text
        self.default: str = settings["default"]
        self.protect: dict[str, str] = settings["protect"]
        self.limits: dict[str, int] = settings["limits"]
        self.rules = [
            Rule(number, *rule.popitem()) for number, rule in enumerate(settings["rules"], 1)
        ]

    def judge(self, agent: str, deeds: Sequence[Deed]) -> Verdict:
        """The verdict on a whole plan."""
        strictest = ALLOW
        objections = []
        # Only the first few reasons may be shown, and a door must not come after a dozen lamps.
        for deed in sorted(deeds, key=lambda deed: not deed.guard):
            for decision, why in self._objections(agent, deed):
                objections.append((decision, deed, why))
                strictest = max(strictest, decision, key=DECISIONS.index)
        reasons = []
        for decision, deed, why in objections:
            if decision == strictest:
                reasons.append(f"{str(deed).removesuffix('.')} ({why})")
        causes = [why for decision, _, why in objections if decision == strictest]
        return Verdict(strictest, list(dict.fromkeys(reasons)), list(dict.fromkeys(causes)))

    def on_rendering(self, agent: str) -> str:
        """The decision on having Home Assistant render this agent's Jinja."""
        return self.judge(agent, [rendering()]).decision

    def restricts(self, deed: Deed) -> bool:
        """Whether any `deny` or `ask` may speak of a deed's entity."""
        return any(rule.decision != ALLOW and rule.picks(deed) for rule in self.rules)

    def _objections(self, agent: str, deed: Deed) -> Iterator[tuple[str, str]]:
        if deed.kind == CONSENT:
            yield ASK, "only a person can accept that"
            return
        if deed.subject == JINJA and deed.kind == "render":
            # Its result can be read back later, so only a person can stand in for that permission.
            if self.on_rendering(agent) != ALLOW:
                yield ASK, f"{RENDER} is not allowed"
            return
        protection = self.protect.get(deed.guard, RULES)
        if protection != RULES:
            yield protection, f"protect: {deed.guard}"
        if deed.kind == HAPPENS or (deed.kind == FOLLOWS and not deed.counted):
            return
        # Turned down from `deny`, it is meant to reach a person even under `default: deny`.
        is_for_a_person = protection == ASK and PROTECT[deed.guard] == DENY
        if objecting := self._ruled(agent, deed, DENY) or self._ruled(agent, deed, ASK):
            yield objecting[0].decision, f"rule {objecting[0].number}"
        elif not is_for_a_person:
            yield from self._unless_allowed(agent, deed)

    def _unless_allowed(self, agent: str, deed: Deed) -> Iterator[tuple[str, str]]:
        if deed.kind == "call" and deed.action in READING_ACTIONS:
            return
        if deed.opaque:
            if not self._is_vouched_for(agent, deed):
                yield self.default, f"{deed.opaque}, and no rule names it"
        elif deed.root is None and not self._ruled(agent, deed, ALLOW):
            yield self.default, NO_RULE

    def _is_vouched_for(self, agent: str, deed: Deed) -> bool:
        """Whether an `allow` spells out a deed that cannot be resolved, or what it is part of.

        To allow a light says nothing of the automations that the light may trigger.
        """
        owner = deed.root
        if deed.triggered:
            owner = Deed("call", "homeassistant.turn_on", deed.triggered)
        for named in (deed, owner):
            if named and any(rule.names(named) for rule in self._ruled(agent, named, ALLOW)):
                return True
        return False

    def _ruled(self, agent: str, deed: Deed, decision: str) -> list[Rule]:
        return [
            rule for rule in self.rules if rule.decision == decision and rule.covers(agent, deed)
        ]


def rendering(subject: str = "") -> Deed:
    """The deed of rendering an agent's Jinja."""
    return Deed("render", RENDER, subject=subject, opaque="Jinja can read what is masked")


def firing(event_type: str = "") -> Deed:
    """The deed of firing an event that an agent chose."""
    opaque = "anything may listen to an event"
    return Deed("event", FIRE, subject=event_type, opaque=opaque, guard="events")
