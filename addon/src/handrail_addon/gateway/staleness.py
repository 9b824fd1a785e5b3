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
    areas = survey.places.areas
    return {
        "agent": agents,
        "kind": list(KINDS),
        "action": [*actions, FIRE, RENDER],
        "domain": sorted(set(map(domain_of, (*actions, *entities)))),
        "entity": entities,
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

    A rule does not follow a rename in HA's own UI. The entity keeps its domain, though.
    """
    doubts = []
    for rule in policy.rules:
        for name in rule.fields.get("entity", ()) if rule.decision != ALLOW else ():
            if "*" in name or name in survey.states or name in survey.rows:
                continue
            for deed in deeds:
                is_alike = deed.kind == "call" and domain_of(deed.entity) == domain_of(name)
                if is_alike and rule.covers(agent, replace(deed, entity=name)):
                    doubts.append(
                        f"Rule {rule.number} ({rule.decision}) names {name}, which no longer"
                        f" exists. It may have been renamed to {deed.entity}."
                    )
                    break
    return doubts


def _are_all_restored(survey: HomeIndex, entities: set[str]) -> bool:
    return all(survey.attribute(entity, "restored") for entity in entities)
