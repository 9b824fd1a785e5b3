"""The deeds that a plan's own steps are, and those of its side effects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from handrail_addon.gateway.reach.configs import block_name, without_entities
from handrail_addon.gateway.reach.protected import SAFEGUARDS
from handrail_addon.gateway.reach.reloads import of_restart
from handrail_engine.changes.impact import Impact, shared_block
from handrail_engine.changes.planning import Plan
from handrail_engine.changes.resource import resource_named
from handrail_engine.changes.validation import as_run
from handrail_engine.ha.helper_flows import worked_entities
from handrail_engine.journal.steps import Action, ApiWrite
from handrail_engine.protocol.core import RunRestart
from handrail_engine.protocol.requests import PolicyKind, Role
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.protocol.services import RunAction
from handrail_engine.protocol.tools import RunFire, RunRender
from handrail_engine.tree import Entry
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.tree.values import slug
from handrail_engine.util.masking import leaves
from handrail_engine.util.templates import is_template

from .deed import HAPPENS, Deed
from .home_index import HomeIndex, blocks_of, blocks_only_in
from .new_entities import new_entity, of_flow_helper
from .policy import JINJA, firing, rendering
from .reach import Reach

_UNKNOWN = "the gateway does not know what this does"
# The registry fields that decide nothing about which calls, triggers and rules reach an entity.
_COSMETIC = ("name", "name_by_user", "icon")


class Roots:
    """Where a judgement starts from."""

    def __init__(self, plan: Plan, survey: HomeIndex, reach: Reach) -> None:
        self._plan = plan
        self._survey = survey
        self._reach = reach
        self._calls = reach.calls

    def own_steps(self) -> Iterator[Deed]:
        """What the agent asks for: each needs an `allow`."""
        plan = self._plan
        if plan.file_plan:
            impact = plan.file_plan.impact
            yield from [*self._of_entries(impact), *self._of_the_rest(impact)] or [Deed("config")]
        for write in plan.writes:
            yield from self._of_write(write)
        for action in plan.actions:
            yield from self._of_action(action)

    def side_effects(self) -> Iterator[Deed]:
        """What the change sets off, though the automations that its reloads could fire are held."""
        plan = self._plan
        survey = self._survey
        for loss in plan.losses:
            for deed in self._calls.of_config(loss.sets_off):
                yield replace(deed, via=loss.subject, triggered=loss.subject)
        for write in plan.writes:
            if write.resource in (ResourceName.REGISTRY_FIELDS, ResourceName.GROUPING):
                registry = write.key["kind"] if isinstance(write.key, dict) else write.key[0]
                yield Deed(HAPPENS, subject=f"{registry}_registry_updated")
            elif write.resource == ResourceName.CATEGORY:
                yield Deed(HAPPENS, subject="category_registry_updated")
                yield Deed(HAPPENS, subject="entity_registry_updated")
            elif write.resource == ResourceName.PERSON:
                person = survey.running.rows.get(("person", "person", write.key), {})
                yield Deed("config", entity=person.get("entity_id", ""), via="its trackers")
        if any(action.name == RunRestart.op for action in plan.actions):
            yield from of_restart(survey)

    def _of_action(self, action: Action) -> Iterator[Deed]:
        params = action.params
        if action.name == RunAction.op:
            data = params["data"] | action.private.get("hidden", {})
            step = {"action": params["action"], "target": params["target"], "data": data}
            yield from self._calls.of_step(step)
            yield from _jinja(None, data)
        elif action.name == RunRender.op:
            yield rendering()
        elif action.name == RunFire.op:
            yield firing(params["event_type"])
        else:
            kind = self._plan.draft.home.find(Role.ACTION, action.name).answers.policy_kind
            for entity in params.get("entity_ids") or [""]:
                opaque = "" if kind else _UNKNOWN
                yield Deed(kind or "system", entity=entity, subject=action.summary, opaque=opaque)

    def _of_write(self, write: ApiWrite) -> Iterator[Deed]:
        kind = resource_named(self._plan.draft.home, write.resource).policy_kind
        if write.resource == ResourceName.FLOW_HELPER:
            yield from self._of_flow_helper(write)
        elif kind is PolicyKind.CONFIG:
            yield from self._of_helper(write)
        elif kind is PolicyKind.STATISTICS:
            yield Deed(kind, entity=write.key[0])
        elif write.resource == ResourceName.REGISTRY_FIELDS:
            yield from list(self._of_fields(write)) or [Deed("registry", subject=write.label)]
        elif write.resource == ResourceName.GROUPING and _regroups(write):
            yield Deed("registry", subject=write.label, opaque="it changes what targets reach")
        else:
            yield Deed(kind or "system", subject=write.label, opaque="" if kind else _UNKNOWN)

    def _of_helper(self, write: ApiWrite) -> Iterator[Deed]:
        made = write.after or write.before
        domain = made.get("domain") or str(write.key).partition(".")[0]
        ids = (write.key, str(write.key).partition(".")[2])
        entities = []
        for entity, row in self._survey.rows.items():
            if row["unique_id"] in ids and entity.startswith(f"{domain}."):
                entities.append(entity)
        if entities:
            yield from (Deed("config", entity=entity) for entity in entities)
        elif write.resource != ResourceName.TEMPLATE_HELPER:
            yield new_entity(self._survey, domain, [ids[1]])
        elif made["entity"]:
            yield Deed("config", entity=made["entity"]["new_entity_id"])
        else:
            device_id = made["options"].get("device_id")
            yield new_entity(self._survey, domain, [str(made["name"])], [device_id])
        yield from self._calls.of_config(write.after)
        yield from _jinja(write.before, write.after)

    def _of_flow_helper(self, write: ApiWrite) -> Iterator[Deed]:
        """A group or stand-in gives its members a second name, and a thermostat switches one."""
        made = write.after or write.before
        own = [settings["new_entity_id"] for settings in made["entities"].values()]
        yield from (Deed("config", entity=entity) for entity in own)
        if not own:
            yield from of_flow_helper(self._survey, made)
        worked = []
        for value in filter(None, (write.before, write.after)):
            worked += worked_entities(value["kind"], value["options"])
        for entity in dict.fromkeys(self._survey.entity_ids(worked)):
            yield replace(self._of_row(entity, "entity_id"), kind="config")
            if made["domain"] in ("climate", "humidifier"):
                step = {"action": "homeassistant.toggle", "entity_id": entity}
                yield from self._calls.of_step(step)
        yield from _jinja(write.before, write.after)

    def _of_fields(self, write: ApiWrite) -> Iterator[Deed]:
        survey = self._survey
        field = write.key["field"]
        wanted = set(write.key["rows"].values())
        for entity, row in survey.rows.items():
            parent = survey.places.device(entity).get("parent_device_id")
            if wanted & {entity, row["id"], row["device_id"], parent}:
                yield self._of_row(entity, field)
        if field == "entity_id":
            for new_id in write.after.values():
                yield self._of_row(new_id, field)

    def _of_row(self, entity: str, field: str) -> Deed:
        """An id, area or label decides which calls and rules reach an entity."""
        uses = [Deed("call", "homeassistant.toggle", entity), Deed("config", entity=entity)]
        reached_guards = set()
        at_stake = []
        for reached in self._reach.all_of(uses):
            if not reached.guard:
                continue
            reached_guards.add(reached.guard)
            if reached.guard != "supervisor":
                at_stake.append(reached.bears_on or reached.entity)
        deed = Deed("registry", entity=entity)
        if guards := sorted(reached_guards - {SAFEGUARDS}):
            deed = replace(deed, opaque=f"it bears on what is protected: {', '.join(guards)}")
        if at_stake and field not in _COSMETIC:
            deed = replace(deed, guard=SAFEGUARDS, bears_on=at_stake[0])
        return deed

    def _of_entries(self, impact: Impact) -> Iterator[Deed]:
        for entry in impact.removed:
            yield from self._of_entry(entry, entry)
        for entry in impact.written:
            was = impact.previous(entry)
            yield from self._of_entry(entry, was)
            value = as_run(self._survey.ha, entry)
            if entry.kind == "scene":
                value = {"action": "scene.apply", "data": {"entities": value.get("entities")}}
            yield from self._calls.of_config(value)
            block = shared_block(entry)
            yield from _jinja(was and [was.value, shared_block(was)], [entry.value, block])
            if isinstance(value, dict) and "use_blueprint" in value:
                yield Deed("config", subject=entry.domain, opaque="its blueprint cannot be read")
            if any("webhook" in str(leaf) for leaf in leaves([value, block])):
                yield Deed("config", subject=entry.domain, opaque="a webhook needs no token")

    def _of_entry(self, entry: Entry, was: Entry | None) -> Iterator[Deed]:
        value = entry.value if isinstance(entry.value, dict) else {}
        keyed = entry.kind in ("script", "helper")
        likely = f"{entry.domain}.{entry.key if keyed else slug(entry.name) or entry.id}"
        entities = self._survey.running.candidates(entry)
        if was:
            entities = [*entities, *self._reach.configs.entities_of(was)]
        wanted = str(value.get("default_entity_id", likely)).lower()
        if entities or was:
            yield from (Deed("config", entity=entity.lower()) for entity in entities or [wanted])
            return
        domain, _, name = wanted.partition(".")
        if entry.name and not keyed and "default_entity_id" not in value:
            name = entry.name  # HA spells it in Latin letters
        yield new_entity(self._survey, domain, [name])

    def _of_the_rest(self, impact: Impact) -> Iterator[Deed]:
        draft = self._plan.draft
        old = draft.home.tree
        new = draft.tree
        before = old.domains()
        after = new.domains()
        for domain in impact.domains:
            were = blocks_of(before, domain)
            are = blocks_of(after, domain)
            changed = blocks_only_in(are, were)
            if domain == "template":
                yield from self._of_new_blocks(changed)
                yield from self._of_old_blocks(were, are)
            elif domain not in KIND_OF_DOMAIN:
                opaque = "an integration's settings can do anything"
                yield Deed("config", subject=domain, opaque=opaque)
                yield from self._calls.of_config(changed)
        for edit in self._plan.files:
            if edit.name not in old.files and edit.name not in new.files:
                opaque = "it is not part of the configuration's own YAML"
                yield Deed("config", subject=f"file {edit.name}", opaque=opaque)
                if edit.after and edit.name.startswith("blueprints/"):
                    yield from self._calls.of_config(new.document(edit.name).root.value)

    def _of_new_blocks(self, changed: list[Any]) -> Iterator[Deed]:
        """A template block can have actions and no entity."""
        shared = []
        bare = []
        for block in changed:
            if isinstance(block, dict):
                shared.append(without_entities(block))
                if block == shared[-1]:
                    bare.append(block)
        yield from self._calls.of_config(shared)
        if any("use_blueprint" in block or "webhook" in repr(block) for block in shared):
            yield Deed("config", subject="template", opaque="it uses a blueprint or a webhook")
        if bare:
            yield Deed("config", subject="template")
            yield from _jinja(None, bare)

    def _of_old_blocks(self, were: list[Any], are: list[Any]) -> Iterator[Deed]:
        """The blocks whose triggers or actions are rewritten or removed."""
        kept = {repr(without_entities(block)) for block in are if isinstance(block, dict)}
        for number, block in enumerate(were, 1):
            name = block_name(number)
            if name in self._reach.configs.blocks and repr(without_entities(block)) not in kept:
                yield Deed("config", subject=name)


def _regroups(write: ApiWrite) -> bool:
    """Whether an area, with all that is in it, goes to another floor or gets other labels."""
    old = write.before
    new = write.after
    return bool(old and new) and any(old.get(k) != new.get(k) for k in ("floor_id", "labels"))


def _texts(value: Any) -> Iterator[Any]:
    """The values and keys in plain data: Home Assistant renders keys too."""
    if isinstance(value, dict):
        yield from value
        for item in value.values():
            yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield value


def _jinja(before: Any, after: Any) -> Iterator[Deed]:
    if set(filter(is_template, _texts(after))) - set(filter(is_template, _texts(before))):
        yield rendering(JINJA)
