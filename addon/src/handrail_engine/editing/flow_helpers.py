"""Plan the making, editing and deleting of the helpers that HA keeps as config entries."""

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.notices import Loss
from handrail_engine.errors import RefusedError, UsageError
from handrail_engine.ha.flow_fields import described
from handrail_engine.ha.flows import flow
from handrail_engine.ha.helper_flows import Answers, entity_domain
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree.values import slug
from handrail_engine.util.json import Json

# What these have counted is part of their entity, not of their options.
_COUNTING = ("utility_meter", "integration")


def _answers(draft: Draft, kind: str, given: Json) -> Answers:
    def find_entity(name: str) -> str:
        return name if name in draft.new_entities else draft.registries.find_id("entity", name)

    return Answers(kind, given, find_entity)


def create(draft: Draft, kind: str, given: Json) -> str:
    """Add a helper with these answers to its forms; return its name."""
    answers = _answers(draft, kind, given)
    with flow(draft.home.ha, "config", kind) as form:
        options = answers.walk(form, {})
    if answers.unused:
        raise UsageError(
            f"A new {kind} has no field {', '.join(answers.unused)}",
            f"It takes: {described(answers.fields)}.",
        )
    # One that stands in for a switch takes its name.
    name = options.get("name") or options["entity_id"].partition(".")[2]
    domain = entity_domain(kind, options)
    for entry in draft.home.ha.call("config_entries/get", domain=kind):
        if entry["title"].casefold() == name.casefold():
            hint = "Give another name, or change it with `handrail helper set`."
            raise RefusedError(f"A {kind} helper is called {name} already", hint)
    after = {"kind": kind, "domain": domain, "name": name, "options": options, "entities": {}}
    draft.write(ResourceName.FLOW_HELPER, None, after, label=f"{name} ({kind} helper)")
    if kind == "utility_meter":
        draft.notes.append("It counts from now on, and may be unknown until its source changes.")
    if kind == "group":  # the others may take their source's device into their id
        draft.new_entities.add(f"{domain}.{slug(name)}")
    return str(name)


def edited(draft: Draft, entry_id: str, before: Json, fields: Json) -> Json:
    """A helper's value once its options are these fields."""
    stored = before["options"]
    changed = {key: fields.get(key) for key in stored | fields}
    changed = {key: value for key, value in changed.items() if value != stored.get(key)}
    for key, value in changed.items():
        if isinstance(value, bool | int | float):  # the field's own type decides what it means
            changed[key] = str(value)
    answers = _answers(draft, before["kind"], changed)
    with flow(draft.home.ha, "options", entry_id) as form:
        options = answers.walk(form, stored)
    if "name" in answers.unused:
        raise RefusedError(
            "Home Assistant cannot change a helper's name in its options",
            "Use `handrail ent set-name ENTITY NAME`.",
        )
    if answers.unused:
        raise RefusedError(
            f"Home Assistant cannot change {', '.join(answers.unused)} of a {before['kind']}",
            f"It can change: {described(answers.fields)}. For the rest, make a new one.",
        )
    return {**before, "options": options}


def delete(draft: Draft, entry_id: str, label: str) -> None:
    """Remove a helper. Only the add-on can read all that it takes to make it again."""
    before = draft.read(ResourceName.FLOW_HELPER, entry_id)
    if before is None:
        raise UsageError(f"{label} is deleted by an earlier edit")
    draft.write(ResourceName.FLOW_HELPER, entry_id, None, label=label, undoable=before["is_whole"])
    entity_ids = [settings["new_entity_id"] for settings in before["entities"].values()]
    draft.lost_entities.update(entity_ids)
    if before["kind"] in _COUNTING:
        message = f"What {label} has counted is lost: after an undo it may start from 0."
        draft.losses.append(Loss("reading_lost", entry_id, message))
