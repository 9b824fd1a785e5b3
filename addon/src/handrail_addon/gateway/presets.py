"""Ready-made policies, what a policy protects in one home, and what a new one gives up."""

from collections.abc import Iterator

from handrail_engine.ha.entities import domain_of
from handrail_engine.protocol.gateway import Preset, ProtectedGroup

from .home_index import HomeIndex
from .policy import ALLOW, ASK, DEFAULT, DENY, Policy, Rule
from .policy_file import RULES, read
from .reach.protected import Protected

_EVERYDAY = {"light": "lights", "fan": "fans", "media_player": "media players"}
# Each key under `protect`: its name, what it covers, and whether it has entities of its own.
_GROUPS = {
    "locks": ("Locks", "Locking and unlocking.", True),
    "alarms": ("Alarms", "Disarming.", True),
    "doors": ("Garages, gates and doors", "Opening and stopping.", True),
    "valves": ("Valves", "Opening and closing.", True),
    "sirens": ("Sirens", "Silencing.", True),
    "safeguards": ("Safeguards", "Changing what closes, locks, arms or watches those.", False),
    "events": ("Events", "Firing an event, which could set off anything.", False),
    "supervisor": ("The system", "Working apps, backups and the machine itself.", False),
}


def _with_rules(*rules: str) -> str:
    return DEFAULT.replace("rules: []\n", "rules:\n" + "".join(f"  - {rule}\n" for rule in rules))


def presets(survey: HomeIndex, policy: Policy) -> list[Preset]:
    """From the strictest on. A rule names only what the home has, or it would count as stale."""
    choices = [
        (
            "Look only",
            "Agents can read and explain. Every change is refused, and you are never asked.",
            DEFAULT.replace("default: ask", "default: deny"),
        ),
        ("Always ask", "Every change waits for you, even switching a lamp.", DEFAULT),
    ]
    present = set(map(domain_of, survey.states))
    rules = []
    domains = [domain for domain in _EVERYDAY if domain in present]
    things = ", ".join(_EVERYDAY[domain] for domain in domains)
    if domains:
        rules.append(f"allow: {{domain: [{', '.join(domains)}]}}")
        about = f"Agents may work these without asking: {things}. All else waits for you."
        choices.append(("Everyday things", about, _with_rules(*rules)))
    about = (
        "Without asking, agents may rename, move, label, hide, disable and expose things,"
        " and edit dashboards."
    )
    if things:
        about += f" They may also work these: {things}."
    tidying = _with_rules(*rules, "allow: {kind: [registry, dashboard]}")
    choices.append(("Tidying up", about, tidying))
    in_force = read(policy.text)
    return [
        {"name": name, "about": about, "text": text, "in_force": read(text) == in_force}
        for name, about, text in choices
    ]


def loosenings(old_text: str, new_text: str) -> list[str]:
    """The protections that one policy has and the next weakens."""
    old = Policy(old_text)
    new = Policy(new_text)
    old_allows = [rule.fields for rule in old.rules if rule.decision == ALLOW]
    allows_more = any(r.decision == ALLOW and r.fields not in old_allows for r in new.rules)
    warnings = []
    for key, decision in new.protect.items():
        name = _GROUPS[key][0]
        was = old.protect[key]
        if decision == RULES and (was != RULES or allows_more):
            warnings.append(f"{name}: not protected. An allow rule lets agents act without you.")
        elif (was, decision) == (DENY, ASK):
            warnings.append(f"{name}: no longer refused. Agents may ask you.")
    if (old.default, new.default) == (DENY, ASK):
        warnings.append("What no rule allows: no longer refused. Agents may ask you.")
    return warnings + list(_weakened_rules(old, new))


def _weakened_rules(old: Policy, new: Policy) -> Iterator[str]:
    """Each `deny` and `ask` for which the new policy has no rule as wide and as strict."""
    for rule in old.rules:
        heirs = {heir.decision for heir in new.rules if _is_as_wide(heir, rule)}
        if rule.decision == ALLOW or heirs & {DENY, rule.decision}:
            continue
        fields = "; ".join(f"{field} {', '.join(names)}" for field, names in rule.fields.items())
        name = f"Rule {rule.number} ({rule.decision} {fields})"
        if ASK in heirs:
            yield f"{name}: no longer refused. Agents may ask you."
        elif rule.decision == DENY:
            yield f"{name}: removed or changed. Agents may get to do what it refused."
        else:
            yield f"{name}: removed or changed. An allow rule can let agents do that without you."


def _is_as_wide(rule: Rule, other: Rule) -> bool:
    """Whether it covers all of the other's names with no further field, each of which narrows."""
    fields = dict(other.fields)
    entities = fields.get("entity", [])
    if entities and all(map(rule.extends_to_parts, entities)):
        fields.setdefault("domain", list(map(domain_of, entities)))
    return all(
        field in fields and set(names).issuperset(fields[field])
        for field, names in rule.fields.items()
    )


def protected_groups(survey: HomeIndex, policy: Policy) -> list[ProtectedGroup]:
    """Each `protect` setting, with the entities that it covers."""
    entities = Protected(survey).entities
    groups: list[ProtectedGroup] = []
    for key, decision in policy.protect.items():
        name, about, has_entities = _GROUPS[key]
        own = sorted(survey.named(entity) for entity in entities if entities[entity] == key)
        covered = own if has_entities else None
        groups.append({"name": name, "about": about, "decision": decision, "entities": covered})
    return groups
