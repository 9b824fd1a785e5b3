"""Which rules an entity is under before a change, and which after it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from handrail_engine.changes.notices import Loss
from handrail_engine.changes.planning import Plan
from handrail_engine.home.registries import Registries
from handrail_engine.journal.steps import ApiWrite
from handrail_engine.protocol.assign import RemoveRegistryEntries
from handrail_engine.protocol.integrations import RunIntegrationDelete
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some

from .deed import Deed, folded
from .policy import ALLOW, Policy, Rule, fits
from .policy_file import Names, names_in, with_names

_PLACING = ("entity_id", "area_id", "labels")
_KINDS = ("entity", "device", "area", "label")
# The rows of each of those registries, by key.
Rows = dict[str, dict[str, Json]]


class Coverage:
    """Goes by a plan's steps alone, so it holds for an undo as for any other change."""

    def __init__(self, plan: Plan, policy: Policy) -> None:
        self._plan = plan
        self._home = plan.draft.home
        self._before = policy

    def losses(self) -> Iterator[Loss]:
        """What the change takes out of a `deny` or an `ask`."""
        taken: dict[int, list[str]] = defaultdict(list)
        rules = [rule for rule in self._before.rules if rule.decision != ALLOW]
        if not rules:
            return
        for old, new in self._moved:
            for rule in _left(rules, old, self._after.rules, new):
                taken[rule.number].append(old.entity)
        for rule in rules:
            names = sorted({*taken[rule.number], *self._deleted(rule)})
            if names:
                message = (
                    f"Rule {rule.number} ({rule.decision}) of the gateway's policy"
                    f" will no longer cover {some(names)}."
                )
                yield Loss("leaves_rule", f"rule {rule.number}: {', '.join(names)}", message)

    def gains(self, agent: str) -> list[str]:
        """What the change brings under an `allow` for an agent."""
        gained: dict[int, list[str]] = defaultdict(list)
        before = _allowing(self._before, agent)
        after = _allowing(self._after, agent)
        if not after:
            return []
        for old, new in self._moved:
            for rule in _left(after, new, before, old):
                gained[rule.number].append(new.entity)
        return [
            f"Rule {number} (allow) of the gateway's policy will also cover {some(entities)}."
            for number, entities in gained.items()
        ]

    def names_that_follow(self) -> Names:
        """The policy's names, with an area's or label's id in place of a name that it gives up."""
        names = names_in(self._after.text)
        for write in self._groupings:
            kind, key = write.key
            if not (write.before and write.after):
                continue
            old_name = folded(write.before["name"])
            if old_name in (key, folded(write.after["name"])):
                continue
            for fields in names.values():
                for position, name in enumerate(fields.get(kind, ())):
                    if folded(name) == old_name:
                        fields[kind][position] = key
        return names

    @cached_property
    def _after(self) -> Policy:
        """The policy as the change leaves it."""
        if writes := self._writes_to(ResourceName.POLICY_NAMES):
            return Policy(with_names(self._before.text, writes[0].after))
        return self._before

    def _writes_to(self, *resources: ResourceName) -> list[ApiWrite]:
        return [write for write in self._plan.writes if write.resource in resources]

    @cached_property
    def _groupings(self) -> list[ApiWrite]:
        writes = self._writes_to(ResourceName.GROUPING)
        return [write for write in writes if write.key[0] in _KINDS]

    @cached_property
    def _registries(self) -> Registries:
        return Registries(self._home.ha, self._home).need(*_KINDS)

    @cached_property
    def _moved(self) -> list[tuple[Deed, Deed]]:
        """Each entity before and after, if it or a rule that names it is changed."""
        writes = self._writes_to(ResourceName.REGISTRY_FIELDS)
        placing = [write for write in writes if write.key["field"] in _PLACING]
        rewritten = _named_entities(self._before) ^ _named_entities(self._after)
        # A new area or label holds nothing yet.
        regrouping = [write for write in self._groupings if write.before]
        if not (placing or regrouping or rewritten):
            return []
        before = self._rows_by_id()
        after = self._rows_after(before, placing)
        named = {entity for _, entity in rewritten}
        moved = []
        for key, row in before["entity"].items():
            is_placed = row["device_id"] or row["area_id"] or row.get("labels")
            if not is_placed and row == after["entity"][key] and row["entity_id"] not in named:
                continue
            old = _placed(before, key)
            new = _placed(after, key)
            if old != new or old.entity in named:
                moved.append((old, new))
        unregistered = named.intersection(self._home.states) - self._registries["entity"].keys()
        for entity in sorted(unregistered):
            deed = Deed("call", entity=entity)
            moved.append((deed, deed))
        return moved

    def _rows_by_id(self) -> Rows:
        """The registries as they are, with entities under the id that a rename keeps."""
        rows = {kind: self._registries[kind] for kind in _KINDS}
        rows["entity"] = {row["id"]: row for row in rows["entity"].values()}
        return rows

    def _rows_after(self, before: Rows, placing: list[ApiWrite]) -> Rows:
        """A copy of the registries with the change's writes in it."""
        after = {kind: dict(rows) for kind, rows in before.items()}
        for write in placing:
            rows = after[write.key["kind"]]
            for title, row_id in write.key["rows"].items():
                if row_id in rows and title in write.after:
                    rows[row_id] = rows[row_id] | {write.key["field"]: write.after[title]}
        for write in self._groupings:
            kind, key = write.key
            after[kind][key] = write.after or {}
        return after

    def _deleted(self, rule: Rule) -> Iterator[str]:
        """What a rule picks and the change removes. A domain or a wildcard covers its successor."""
        for write in self._groupings:
            kind, key = write.key
            if write.after is None and {key, folded(write.before["name"])} & set(
                rule.fields.get(kind, ())
            ):
                yield f"the {kind} {key}"
        named = {*rule.fields.get("entity", ()), *rule.fields.get("action", ())}
        yield from named & (self._removed | self._purged)
        if self._removed and not rule.fields.keys().isdisjoint(["area", "label"]):
            rows = {kind: self._registries[kind] for kind in _KINDS}
            for entity in self._removed & rows["entity"].keys():
                if rule.picks(_placed(rows, entity)):
                    yield entity

    @cached_property
    def _removed(self) -> set[str]:
        plan = self._plan
        helpers = self._writes_to(
            ResourceName.STORED_HELPER, ResourceName.TEMPLATE_HELPER, ResourceName.FLOW_HELPER
        )
        # The unique ids of deleted helpers, and the ids of deleted config entries.
        owners = {str(write.key) for write in helpers if write.after is None}
        for action in plan.actions:
            if action.name == RunIntegrationDelete.op:
                owners.add(action.params["entry_id"])
        removed = set(plan.draft.lost_entities)
        if owners:
            for row in self._home.registry:
                if owners & {row["config_entry_id"], f"{row['platform']}.{row['unique_id']}"}:
                    removed.add(row["entity_id"])
        return removed - plan.draft.new_entities

    @cached_property
    def _purged(self) -> set[str]:
        purged: set[str] = set()
        for action in self._plan.actions:
            if action.name == RemoveRegistryEntries.op:
                purged.update(action.params["entity_ids"])
        return purged


def _left(rules: list[Rule], old: Deed, others: list[Rule], new: Deed) -> Iterator[Rule]:
    """The rules that pick an entity as `old`, and that no other stands in for once it is `new`."""
    picking = [other for other in others if other.picks(new)]
    for rule in rules:
        if rule.picks(old) and not any(other.does_as_much_as(rule) for other in picking):
            yield rule


def _allowing(policy: Policy, agent: str) -> list[Rule]:
    """The `allow` rules that speak to an agent."""
    rules = []
    for rule in policy.rules:
        patterns = rule.fields.get("agent", ["*"])
        if rule.decision == ALLOW and any(fits(pattern, [agent]) for pattern in patterns):
            rules.append(rule)
    return rules


def _named_entities(policy: Policy) -> set[tuple[int, str]]:
    """Each name in an `entity` field, with the number of its rule."""
    named: set[tuple[int, str]] = set()
    for rule in policy.rules:
        named.update((rule.number, name) for name in rule.fields.get("entity", ()))
    return named


def _placed(rows: Rows, key: str) -> Deed:
    """An entity with its area and labels, as rules see it in one version of the registries."""
    row = rows["entity"][key]
    device = rows["device"].get(row["device_id"], {})
    parent = rows["device"].get(device.get("parent_device_id") or "", {})
    area_id = row["area_id"] or device.get("area_id") or parent.get("area_id") or ""
    area = rows["area"].get(area_id, {})
    label_ids = [*row.get("labels", ()), *device.get("labels", ()), *area.get("labels", ())]
    label_names = [rows["label"].get(label, {}).get("name", label) for label in label_ids]
    return Deed(
        "call",
        entity=row["entity_id"],
        areas=frozenset(map(folded, [area_id, area["name"]] if area else [])),
        labels=frozenset(map(folded, label_ids + label_names)),
    )
