"""Plan the move of every reference from some entities to others, and say what stays behind."""

import re
from collections import Counter

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.lost_entities import FOLLOWERS, name_of_source
from handrail_engine.errors import RefusedError
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.references.data import Found, Path, scan
from handrail_engine.references.source import Reference, Source
from handrail_engine.references.sources import collect
from handrail_engine.tree.entries import ref
from handrail_engine.tree.plain import at, dotted, scalars
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves
from handrail_engine.util.prose import some

from . import rewrite_references

_RESOURCES = {
    "dashboard": ResourceName.DASHBOARD_CONFIG,
    "ui_helper": ResourceName.INTEGRATION_OPTIONS,
    "person": ResourceName.PERSON,
    "energy": ResourceName.ENERGY,
    "policy": ResourceName.POLICY_NAMES,
}
_ID_LIKE = re.compile(r"(?<![a-z0-9_])(?=([a-z0-9_]+\.[a-z0-9_]+))")


class Move:
    """With `renaming`, the entities themselves get the new ids; else they are replaced."""

    def __init__(self, draft: Draft, moves: rewrite_references.Moves, *, renaming: bool) -> None:
        self._draft = draft
        self._moves = moves
        self._renaming = renaming
        home = draft.home
        self._sources = collect(home, draft.tree if home.has_files else None)
        self._running = None
        if home.online and home.has_files:
            self._running = home.running
        rows = {}
        if home.online and not renaming:
            rows = draft.registries["entity"]
        self._by_registry_id = {}
        # The devices that are left behind, each with its entity that is replaced.
        self._old_devices = {}
        # The names besides entity ids that change, such as a script's action.
        self._other_names: dict[str, str] = {}
        for old, new in moves.items():
            if old in rows:
                self._by_registry_id[rows[old]["id"]] = old
            device_id = rows.get(old, {}).get("device_id")
            if device_id not in (None, rows.get(new, {}).get("device_id")):
                self._old_devices[device_id] = old
            if not renaming and old.startswith("script.") and new.startswith("script."):
                self._other_names[_script_action(old, rows)] = _script_action(new, rows)
        self.moved: list[Json] = []
        self.stuck: list[str] = []
        self.as_text: list[str] = []
        self.computed: list[str] = []

    def plan(self, *, allow_partial: bool, quiet: bool = False) -> None:
        """Add the steps; refuse if a reference might be left broken.

        With `quiet`, it goes without saying that nothing moves.
        """
        draft = self._draft
        in_files: list[Reference] = []
        for source in self._sources.items:
            if source.spot or source.file:
                in_files += self._in_file(source)
            else:
                self._behind_api(source)
        if in_files:
            moves = {**self._moves, **self._other_names}
            draft.edit_files(rewrite_references.in_files(draft.tree, in_files, moves))
        self._report(self._unread(), allow_partial=allow_partial)
        if self.moved or not quiet:
            draft.notes.append(self._summary())

    def _in_file(self, source: Source) -> list[Reference]:
        movable = self._movable(source, source.value, source.found)
        references = [Reference(source, found) for found in movable]
        for reference in references:
            file, line = reference.place
            self.moved.append({"source": name_of_source(source), "file": file, "line": line})
        if references and source.entry and self._running and not self._running.runs(source.entry):
            self._draft.excused.add(ref(source.entry))  # it was broken before
        return references

    def _behind_api(self, source: Source) -> None:
        draft = self._draft
        resource = _RESOURCES.get(source.kind)
        key = _resource_key(source)
        pending = any(step.resource == resource and step.key == key for step in draft.writes)
        mentions = source.found
        if not pending and not (mentions := self._movable(source, source.value, mentions)):
            return
        if source.kind in ("group", "scene"):
            draft.warn(
                "old_id_kept",
                f"{name_of_source(source)} is made at run time, and keeps the old id.",
            )
        elif source.kind == "integration":
            self.stuck.append(
                f"the {source.domain} integration {source.name}: its settings name the entity,"
                " and must be changed in Home Assistant"
            )
        elif resource is None or (source.domain in FOLLOWERS and self._renaming):
            follows = resource and all(found.mention.form == "plain" for found in mentions)
            if follows:
                draft.notes.append(f"Home Assistant itself updates {name_of_source(source)}.")
            else:
                self.stuck.append(f"{name_of_source(source)}: it cannot be written from here")
        elif source.domain == "switch_as_x" or (before := self._read(resource, key)) is None:
            self.stuck.append(f"{name_of_source(source)}: it cannot be written from here")
        else:
            self._write(source, resource, key, before, again=pending)

    def _read(self, resource: ResourceName, key: object) -> Json | None:
        if self._is_yaml_dashboard(resource, key):
            return None
        value: Json | None = self._draft.read(resource, key)
        return value

    def _is_yaml_dashboard(self, resource: ResourceName, key: object) -> bool:
        from handrail_engine.ha.dashboards import listed

        if resource != _RESOURCES["dashboard"] or self._draft.home.has_files:
            return False
        return listed(self._draft.home.ha).get(str(key), {}).get("mode") == "yaml"

    def _write(
        self, source: Source, resource: ResourceName, key: object, before: Json, *, again: bool
    ) -> None:
        is_form = source.kind == "ui_helper"
        value = before
        if is_form:
            value = before["options"]
        movable = self._movable(source, value, scan(value), note=again)
        if is_form and any(found.path[0] in before["fixed"] for found in movable):
            self.stuck.append(
                f"{name_of_source(source)}: Home Assistant does not let its source be changed"
            )
            return
        name = name_of_source(source)
        moves = {**self._moves, **self._other_names}
        after = rewrite_references.in_data(value, movable, moves, name)
        self.moved += ({"source": name, "path": dotted(found.path)} for found in movable)
        if is_form:
            after = {**before, "options": after}
        self._draft.write(resource, key, after, label=name, before=before)

    def _movable(
        self, source: Source, value: object, mentions: list[Found], *, note: bool = True
    ) -> list[Found]:
        """The mentions to rewrite; the others that concern the move are noted."""
        due = []
        stuck = []
        name = name_of_source(source)
        for found in mentions:
            kind, old = found.mention[:2]
            if kind == "entity" and old in self._moves:
                if self._defines(source, self._moves[old]):
                    self._draft.notes.append(f"{name} is the replacement, so it keeps {old}.")
                elif not self._renaming and self._is_tied(value, found):
                    stuck.append(f"{name}: {dotted(found.path)} is tied to the old device")
                elif call := self._mismatched_call(value, found):
                    stuck.append(f"{name}: {call} would not work on {self._moves[old]}")
                else:
                    due.append(found)
            elif kind == "action" and old in self._other_names:
                due.append(found)
            elif kind != "entity" and self._is_tied(value, found):
                stuck.append(f"{name}: {dotted(found.path)} is tied to the old device")
            elif kind == "computed" and note:
                self.computed.append(f"{name}: {old}")
        if note:
            self.stuck += stuck
            self._note_text(name, value, mentions)
        return due

    def _is_tied(self, value: object, found: Found) -> bool:
        """Whether a mention reaches a replaced entity in a way that depends on its device."""
        kind, name = found.mention[:2]
        if kind == "entity":
            return _is_device_step(value, found)
        if kind == "entry":
            return name in self._by_registry_id
        if kind != "device" or name not in self._old_devices:
            return False
        # A step that names the entity itself is reported under that.
        step = at(value, found.path[:-1])
        named = ""
        if isinstance(step, dict) and "domain" in step:
            named = str(step.get("entity_id"))
        return named not in self._moves and named not in self._by_registry_id

    def _defines(self, source: Source, new: str) -> bool:
        if self._renaming or source.kind not in ("template", "ui_helper"):
            return False
        entry = source.entry
        running = self._running
        return new == (running.entity_id(entry) if entry and running else source.entity_id)

    def _mismatched_call(self, value: object, found: Found) -> str | None:
        """The action around a reference, if it is one of the old domain and the domain changes."""
        domain = found.mention.id.partition(".")[0]
        if self._moves[found.mention.id].startswith(f"{domain}.") or "entity_id" not in found.path:
            return None
        for depth in range(len(found.path) - 1, max(-1, len(found.path) - 4), -1):
            step = at(value, found.path[:depth])
            if not isinstance(step, dict):
                continue
            for key in ("action", "service", "perform_action"):
                if str(step.get(key)).startswith(f"{domain}."):
                    return str(step[key])
        return None

    def _note_text(self, name: str, value: object, mentions: list[Found]) -> None:
        """An id in a message, a URL or a comment is no reference, but its owner should know."""
        if len(self._moves) < 10 and not any(old in repr(value) for old in self._moves):
            return
        understood = Counter(
            (found.path, found.mention.id) for found in mentions if not found.is_key
        )
        for path, text in scalars(value):
            if not isinstance(text, str) or "." not in text or path[-1:] == ("default_entity_id",):
                continue
            if not self._has_unread_id(text, path, understood):
                continue
            if path:
                self.as_text.append(f"{name} at {dotted(path)}")
            else:
                self.as_text.append(name)

    def _has_unread_id(self, text: str, path: Path, understood: Counter[tuple[Path, str]]) -> bool:
        """Whether a text holds an old id more often than it was understood as a reference."""
        named = Counter(self._old_ids_in(text))
        return any(count > understood[path, old] for old, count in named.items())

    def _old_ids_in(self, text: str) -> list[str]:
        return [name for name in _ID_LIKE.findall(text) if name in self._moves]

    def _unread(self) -> list[str]:
        home = self._draft.home
        unread = []
        for skipped in self._sources.skipped:
            follows = self._renaming and skipped.get("domain") in FOLLOWERS
            if not follows:
                unread.append(f"{skipped['source']}: {skipped['reason']}")
        if not home.has_files:
            return unread
        for file, secrets in home.folder.secrets().items():
            if any(isinstance(leaf, str) and self._old_ids_in(leaf) for leaf in leaves(secrets)):
                unread.append(f"{file}: a secret holds the id")
        for file in home.tree.data_files:
            text = home.folder.text_of_data(file)
            if self._old_ids_in(text):
                unread.append(f"{file}: it holds the id, and is not YAML")
        return unread

    def _report(self, unread: list[str], *, allow_partial: bool) -> None:
        draft = self._draft
        left = list(dict.fromkeys([*self.stuck, *unread]))
        if left and not allow_partial:
            raise RefusedError(
                draft.home.masker.text(f"References may be left broken in {some(left)}"),
                "Nothing was changed. Mend that, or add --allow-partial to move the rest.",
                code="partial",
            )
        computed = draft.home.masker.data(list(dict.fromkeys(self.computed)))
        left = draft.home.masker.data(left)
        draft.warn("not_moved", *[f"Not moved: {reason}" for reason in left])
        if self.as_text:
            draft.warn("old_id_kept", f"The old id stays as plain text in {some(self.as_text)}.")
        if computed:
            draft.warn("computed_id", f"Check these ids, which are computed: {some(computed)}.")
        lists = {"moved": self.moved, "left": left, "computed": computed, "as_text": self.as_text}
        for key, items in lists.items():
            draft.details.setdefault(key, []).extend(items)

    def _summary(self) -> str:
        if not self.moved:
            return "No references move."
        sources = dict.fromkeys(move["source"] for move in self.moved)
        noun = "reference" if len(self.moved) == 1 else "references"
        return f"Moves {len(self.moved)} {noun}: {some(sources)}."


def _resource_key(source: Source) -> str | list[str]:
    if source.kind == "ui_helper":
        return [source.id]
    return source.id


def _script_action(entity_id: str, rows: dict[str, Json]) -> str:
    """A script's action is named after its key, whatever its entity id is."""
    key = rows.get(entity_id, {}).get("unique_id", entity_id.partition(".")[2])
    return f"script.{key}"


def _is_device_step(value: object, found: Found) -> bool:
    """Whether a mention is the entity of a device trigger, condition or action."""
    step = None
    if found.path[-1:] == ("entity_id",):
        step = at(value, found.path[:-1])
    return isinstance(step, dict) and {"device_id", "domain"} <= step.keys()
