"""Rules that fit nothing in a home, and so protect or allow nothing."""

from collections.abc import Iterator
from dataclasses import replace

from handrail_engine.ha.entities import domain_of
from handrail_engine.util.names import suggestions

from .deed import FIRE, KINDS, RENDER, Deed, folded
from .home_index import HomeIndex
from .policy import ALLOW, Policy, Rule, fits


def _known_names(survey: HomeIndex, agents: list[str]) -> dict[str, list[str]]:
    """For each field of a rule, the names that the home has."""
    actions = []
    for domain, names in survey.services.items():
        actions += [f"{domain}.{name}" for name in names]
    entities = [*survey.states, *survey.rows]
    return {
        "agent": agents,
        "kind": list(KINDS),
        "action": [*actions, FIRE, RENDER],
        "domain": sorted(set(map(domain_of, (*actions, *entities)))),
        "entity": entities,
        **_group_names(survey),
    }


def _group_names(survey: HomeIndex) -> dict[str, list[str]]:
    areas = survey.places.areas
    return {
        "area": [*areas, *(folded(area["name"]) for area in areas.values())],
        "label": [*survey.labels, *map(folded, survey.labels.values())],
    }


def unknown_names(
    survey: HomeIndex, policy: Policy, agents: list[str]
) -> Iterator[tuple[Rule, str]]:
    """Each name in a rule that nothing in the home has."""
    known = _known_names(survey, agents)
    for rule in policy.rules:
        for field, patterns in rule.fields.items():
            for pattern in patterns:
                if fits(pattern, known[field]):
                    continue
                close = suggestions(pattern, {name: name for name in known[field]})
                guess = f"; did you mean {close[0]}?" if close else ""
                yield rule, f"Rule {rule.number}: no {field} fits {pattern!r}{guess}"


def stale_rules(survey: HomeIndex, policy: Policy, agents: list[str]) -> Iterator[tuple[Rule, str]]:
    """The rules with an unknown name, and those that pick no entity that is still provided."""
    unknown = list(unknown_names(survey, policy, agents))
    yield from unknown
    told = {rule.number for rule, _ in unknown}
    entities = []
    for entity in survey.states.keys() | survey.rows.keys():
        areas = survey.area_names(entity)
        entities.append(Deed("call", entity=entity, areas=areas, labels=survey.label_names(entity)))
    for rule in policy.rules:
        if rule.number in told or rule.fields.keys().isdisjoint(["entity", "area", "label"]):
            continue
        picked = {deed.entity for deed in entities if rule.picks(deed)}
        if not picked:
            yield rule, f"Rule {rule.number}: no entity fits it"
        elif _are_all_restored(survey, picked):
            yield rule, f"Rule {rule.number}: it fits only entities that are no longer provided"


def maybe_renamed(survey: HomeIndex, policy: Policy, agent: str, deeds: list[Deed]) -> list[str]:
    """Why a call may be one that a `deny` or `ask` is meant for.

    A rule does not follow a rename in HA's own UI. An entity keeps its domain, though, and an
    area or label its members.
    """
    doubts = []
    calls = [deed for deed in deeds if deed.kind == "call"]
    for rule in policy.rules:
        for field, name in _vanished(survey, rule) if rule.decision != ALLOW else ():
            for deed in calls:
                before = _before_rename(deed, field, name)
                if before and rule.covers(agent, before):
                    now = deed.entity if field == "entity" else f"the {field} of {deed.entity}"
                    doubts.append(
                        f"Rule {rule.number} ({rule.decision}) names {name}, which no longer"
                        f" exists. It may have been renamed to {now}."
                    )
                    break
    return doubts


def _vanished(survey: HomeIndex, rule: Rule) -> Iterator[tuple[str, str]]:
    """The entities, areas and labels that a rule spells out and the home lacks, by field."""
    for name in rule.fields.get("entity", ()):
        if "*" not in name and name not in survey.states and name not in survey.rows:
            yield "entity", name
    for field in ("area", "label"):
        for name in rule.fields.get(field, ()):
            if "*" not in name and name not in _group_names(survey)[field]:
                yield field, name


def _before_rename(deed: Deed, field: str, name: str) -> Deed | None:
    """A deed as it was, if its entity, its area or one of its labels can have had this name."""
    if field == "entity":
        return replace(deed, entity=name) if domain_of(deed.entity) == domain_of(name) else None
    if field == "area":
        return replace(deed, areas=deed.areas | {name}) if deed.areas else None
    return replace(deed, labels=deed.labels | {name}) if deed.labels else None


def _are_all_restored(survey: HomeIndex, entities: set[str]) -> bool:
    return all(survey.attribute(entity, "restored") for entity in entities)
