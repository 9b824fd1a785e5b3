"""An integration's options, as a resource. HA shows and takes them only through a form."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.resource import Resource, Store
from handrail_engine.errors import RefusedError, RejectedError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.ha.flow_fields import answered, fields_of, hidden, to_send
from handrail_engine.ha.flows import Flow, current_values, flow
from handrail_engine.home import Home
from handrail_engine.protocol.options import UpdateOptions
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree.plain import dotted, scalars
from handrail_engine.util.json import Json
from handrail_engine.util.names import pick

# Seconds to wait in each passing state; a reload goes through `not_loaded`.
_PATIENCE = {"setup_in_progress": 60, "unload_in_progress": 60, "not_loaded": 3}
_MAX_FORMS = 20


def find_entry(ha: HA, target: str) -> Json:
    """The one config entry with this id, title or domain."""
    entries: list[Json] = ha.call("config_entries/get")
    return pick(
        "config entry",
        target,
        entries,
        lambda entry: [entry["entry_id"], entry["title"], entry["domain"]],
        "See `handrail integration ls`.",
    )


def settled(ha: HA, entry_id: str) -> Json | None:
    """A config entry once it is no longer loading or unloading; None if it is gone."""
    began = time.monotonic()
    while True:
        reply = ha.send("config_entries/get_single", entry_id=entry_id).result_or({}, "not_found")
        entry: Json | None = reply.get("config_entry")
        if not entry or entry["disabled_by"]:
            return entry
        if time.monotonic() - began >= _PATIENCE.get(entry["state"], 0):
            return entry
        time.sleep(0.1)


def require_loaded(entry: Json | None) -> None:
    """Raise with HA's reason unless an entry runs."""
    if entry and entry["state"] != "loaded":
        reason = f": {entry['reason']}" if entry["reason"] else ""
        raise RejectedError(f"{entry['title']} does not load; it is in {entry['state']}{reason}")


@contextlib.contextmanager
def options_form(ha: HA, key: Sequence[str]) -> Iterator[Flow]:
    """An entry's options flow, led through the menu choices that follow its id."""
    with flow(ha.unmasked(), "options", key[0]) as form:
        for choice in key[1:]:
            choices = list(form.step.get("menu_options", ()))
            hint = f"The menu has: {', '.join(choices)}." if choices else "There is no menu."
            chosen = pick("menu choice", choice, choices, lambda name: [name], hint)
            form.send({"next_step_id": chosen})
        yield form


def _value(step: Json) -> Json:
    if step["type"] != "form":
        hint = "Use `integration reconfigure ENTRY --options`."
        if choices := ", ".join(step.get("menu_options", ())):
            hint = f"Choose with --menu: {choices}."
        raise UsageError(f"Its options start with a {step['type']} step, not a form", hint)
    fields = list(fields_of(step["data_schema"]))
    return {
        "options": current_values(step["data_schema"]),
        "secret": [field.name for field in fields if field.secret],
        "fixed": [field.name for field in fields if field.fixed],
    }


class Options(Resource):
    """Key: an entry's id, then menu choices. Value: `options`; `secret` and `fixed` names."""

    def read(self, home: Home, key: list[str]) -> Any:
        """Open the form, and leave it."""
        if settled(home.ha, key[0]) is None:
            return None
        with options_form(home.ha, key) as form:
            return _value(form.step)

    def store(self, home: Home, key: Any) -> Store:  # noqa: ARG002
        """The config entries."""
        return Store("core.config_entries")

    def write(self, home: Home, key: list[str], before: Json, after: Json) -> list[str]:
        """Send the form; any later ones go back as they came."""
        ha = home.ha
        entry = settled(ha, key[0])
        unseen = _hidden_members(ha, before["options"], after["options"])
        with options_form(ha, key) as form:
            values = after["options"]
            for _ in range(_MAX_FORMS):
                if form.send(to_send(form.step["data_schema"], values))["type"] != "form":
                    break
                values = current_values(form.step["data_schema"])
            if form.step["type"] != "create_entry":
                raise RejectedError(
                    f"The options went on to a {form.step['type']} step"
                    f" ({form.step.get('reason') or form.step.get('step_id')})",
                    "Walk through them with `handrail integration reconfigure ENTRY --options`.",
                )
        for entity_id in unseen:
            ha.call("config/entity_registry/update", entity_id=entity_id, hidden_by="user")
        if entry and entry["state"] == "loaded":
            require_loaded(settled(ha, key[0]))
        return key

    def holds(self, actual: Json, wanted: Json) -> bool:
        """A form never shows some passwords, and shows a default for a field that was left out."""
        shown = dict(scalars(actual["options"]))
        for name, value in wanted["options"].items():
            if isinstance(value, list) and len(value) != len(actual["options"].get(name) or ()):
                return False
        for path, value in scalars(wanted["options"]):
            if shown.get(path) == value or str(shown.get(path)) == str(value):
                continue
            may_be_missing = not value or dotted(path) in wanted["secret"]
            if path in shown or not may_be_missing:
                return False
        return True

    def shown(self, value: Json) -> Json:
        """The options, with every password field masked."""
        return hidden(value["options"], value["secret"])


def _hidden_members(ha: HA, *versions: Json) -> list[str]:
    """The members of a group that the user hid, and that saving its options will unhide."""
    ids = []
    for options in versions:
        if options.get("hide_members") is False:
            ids += [member for member in options.get("entities", ()) if "." in member]
    if not ids:
        return []
    rows = ha.call("config/entity_registry/get_entries", entity_ids=ids)
    return [key for key, row in rows.items() if row and row["hidden_by"] == "user"]


def _planned_options(draft: Draft, key: list[str], stored: Json) -> Any:
    """An entry's options after this draft's earlier edits."""
    for step in draft.writes:
        if step.resource == ResourceName.INTEGRATION_OPTIONS and step.key == key:
            return step.after["options"]
    return stored["options"]


@UpdateOptions.handler
def update(draft: Draft, request: UpdateOptions) -> None:
    """Change some options; the others are sent again as they are, or HA would erase them."""
    entry = find_entry(draft.home.ha, request.target)
    if not entry["supports_options"]:
        raise RefusedError(f"{entry['title']} has no options")
    key = [entry["entry_id"], *request.menu]
    with options_form(draft.home.ha, key) as form:
        before = _value(form.step)
        schema = form.step["data_schema"]
    current = _planned_options(draft, key, before)
    values = answered(schema, current, request.pairs, request.text, request.unset)
    known = {dotted(path) for path, _ in scalars(before["options"])}
    unseen = {dotted(path) for path, _ in scalars(values)} & set(before["secret"]) - known
    if blank := set(before["secret"]) - known - unseen:
        draft.warn(
            "hidden_field",
            f"The form shows no {', '.join(sorted(blank))}; if one is stored, give it again.",
        )
    draft.titles.append(f"Change the options of {entry['title']}")
    label = f"options of {entry['title']}"
    after = {**before, "options": values}
    draft.write(
        ResourceName.INTEGRATION_OPTIONS,
        key,
        after,
        label=label,
        before=before,
        undoable=not unseen,
    )


OPTIONS = Options()
