"""A judged plan in words that a home's owner can weigh: what happens, and what is at stake."""

import re
from functools import cached_property

from handrail_engine.changes.impact import Impact
from handrail_engine.changes.planning import Plan
from handrail_engine.ha.entities import domain_of
from handrail_engine.journal.steps import Action
from handrail_engine.protocol.services import RunAction
from handrail_engine.tree import Entry
from handrail_engine.tree.entries import integration
from handrail_engine.util.json import Json, readable
from handrail_engine.util.masking import MASK
from handrail_engine.util.prose import some

from .action_names import ActionNames
from .deed import FOLLOWS, UNKNOWN, Deed
from .home_index import HomeIndex
from .novelty import Novelty
from .policy import JINJA, NO_RULE

# How many things a sentence names, and how many characters of a call's values.
_NAMED = 3
_VALUES_SIZE = 80
_DELETIONS_NAMED = 20
# By an action's name or its last part. Any other is its own name with spaces.
_VERBS = {
    "scene.turn_on": "activate the scene {}",
    "script.turn_on": "run the script {}",
    "script.turn_off": "stop the script {}",
    "automation.trigger": "run the automation {}",
    "automation.turn_on": "turn on the automation {}",
    "automation.turn_off": "turn off the automation {}",
    "lock.open": "unlatch {}",
    "toggle": "switch {} on or off",
    "cover.toggle": "open or close {}",
    "valve.toggle": "open or close {}",
    "open_cover": "open {}",
    "close_cover": "close {}",
    "stop_cover": "stop {}",
    "set_cover_position": "open or close {}",
    "set_valve_position": "open or close {}",
    "update.install": "install {}",
    "notify.send_message": "send a message to {}",
    "open_valve": "open {}",
    "close_valve": "close {}",
    "alarm_disarm": "disarm {}",
    "alarm_trigger": "set off {}",
    "alarm_arm_away": "arm {} for away",
    "alarm_arm_home": "arm {} for home",
    "alarm_arm_night": "arm {} for the night",
    "set_value": "set {}",
    "select_option": "set {}",
    "set_hvac_mode": "set the mode of {}",
    "volume_set": "set the volume of {}",
    "media_play": "play on {}",
    "media_pause": "pause {}",
    "increment": "count up {}",
    "decrement": "count down {}",
    UNKNOWN: "do anything to {}",
}
_WITHOUT_TARGET = {
    "homeassistant.restart": "restart Home Assistant",
    "homeassistant.stop": "shut down Home Assistant",
}
_POSITIONING = ("cover.set_cover_position", "valve.set_valve_position")
_ENTITY_ID = re.compile(r"\b[a-z_]+\.[a-z0-9_]+\b")
_PLAIN_VERBS = ("turn_on", "turn_off", "lock", "unlock", "press", "start", "stop", "pause", "reset")
_WORKED_DOMAINS = ("lock", "alarm_control_panel", "cover", "valve", "siren", "light", "switch")
_THINGS = ("locks", "alarms", "doors", "valves", "sirens")


class PlainWords:
    """Everything is named with its entity id too, as an agent may have chosen its name."""

    def __init__(self, plan: Plan, survey: HomeIndex, deeds: list[Deed], novelty: Novelty) -> None:
        self._plan = plan
        self._survey = survey
        self._name = survey.named
        self._deeds = deeds
        self._novelty = novelty
        self._action_names = ActionNames(survey)
        self._calls: list[Json] = plan.draft.details.get("calls", [])

    def summary(self) -> str:
        """One sentence of what will happen, and to what."""
        return _sentence(some(self._parts, _NAMED) or self._plan.title)

    @cached_property
    def _parts(self) -> list[str]:
        """Each thing that is asked for."""
        plan = self._plan
        if self._is_only_calls():
            return list(map(self._call, self._calls, plan.actions))
        is_only_files = not (plan.writes or plan.actions or plan.draft.is_undo)
        if plan.file_plan and is_only_files and (parts := _entry_edits(plan.file_plan.impact)):
            return parts
        titles = plan.draft.titles or [action.summary for action in plan.actions]
        return [_ENTITY_ID.sub(lambda match: self._name(match[0]), title) for title in titles]

    def says_all(self) -> bool:
        """Whether the summary leaves out no value, so that the diff adds nothing to it."""
        if not self._is_only_calls() or len(self._calls) > _NAMED:
            return False
        for call, action in zip(self._calls, self._plan.actions, strict=True):
            if len(_values(action)) > _VALUES_SIZE or action.private.get("hidden"):
                return False
            if call["target"].keys() - {"entity_id"} and not call["entities"]:
                return False
        return True

    def risks(self) -> list[str]:
        """What it can do to protected things, what cannot be foreseen, and what it deletes."""
        guarded = [deed for deed in self._deeds if deed.guard]
        unchecked = [deed for deed in self._deeds if deed.opaque and not deed.guard]
        worked = {deed.entity for deed in guarded if deed.kind == "call"}
        risks = []
        for deed in guarded + unchecked:
            # Of course the state of what is worked changes.
            if deed.kind == FOLLOWS and deed.entity in worked:
                continue
            risks.append(self._unforeseen(deed) if deed.opaque else self._protected(deed))
        if deleted := self._deleted():
            risks.append(f"It deletes {some(deleted, _DELETIONS_NAMED)}.")
        return list(dict.fromkeys(risks))

    @property
    def _removed_entries(self) -> list[Entry]:
        file_plan = self._plan.file_plan
        return file_plan.impact.removed if file_plan else []

    def _deleted(self) -> list[str]:
        plan = self._plan
        deleted = list(map(_entry_name, self._removed_entries))
        deleted += [f"the file {edit.name}" for edit in plan.files if edit.after is None]
        return deleted + [write.label for write in plan.writes if write.after is None]

    def _is_deletion(self, deed: Deed) -> bool:
        if deed.kind != "config" or not _is_asked_for(deed):
            return False
        running = self._survey.running
        return any(deed.entity in running.candidates(entry) for entry in self._removed_entries)

    def effects(self) -> list[str]:
        """What the summary has no room for, and the other calls that it makes or sets off."""
        effects = []
        if not self._is_only_calls():
            effects = list(map(_sentence, self._parts[_NAMED:]))
        by_words: dict[str, list[Deed]] = {}
        for deed in self._deeds:
            is_told = deed.guard or deed.opaque or self._is_in_summary(deed)
            if deed.kind in ("call", "event") and not is_told:
                by_words.setdefault(self._doing(deed) + self._way(deed), []).append(deed)
        new = []
        kept = []
        others = []
        for words, deeds in by_words.items():
            if self._novelty.is_new(deeds):
                new.append(_sentence(f"New or changed: {words}"))
            elif self._novelty.is_kept(deeds):
                kept.append(_sentence(f"Already there: {words}"))
            else:
                others.append(_sentence(words))
        return list(dict.fromkeys([*effects, *new, *others, *kept]))

    def _is_in_summary(self, deed: Deed) -> bool:
        if deed.root is not None or not self._is_only_calls():
            return False
        for call in self._calls[:_NAMED]:
            entities = call["entities"] or [self._survey.script_of(call["action"])]
            if deed.action == call["action"] and deed.entity in entities[:_NAMED]:
                return True
        return False

    def _is_only_calls(self) -> bool:
        plan = self._plan
        are_calls = all(action.name == RunAction.op for action in plan.actions)
        return are_calls and len(self._calls) == len(plan.actions) == len(plan.steps)

    def _verb(self, action: str, things: str) -> str:
        if script := self._survey.script_of(action):
            return f"run the script {self._name(script)}"
        verb = action.partition(".")[2]
        if not things:
            return _untargeted(action) or self._by_its_name(action)
        if pattern := _VERBS.get(action) or _VERBS.get(verb):
            return pattern.format(things)
        if verb in _PLAIN_VERBS:
            return f"{verb.replace('_', ' ')} {things}"
        if verb.startswith("set_"):
            return f"set the {verb.removeprefix('set_').replace('_', ' ')} of {things}"
        return f"{self._by_its_name(action)} on {things}"

    def _by_its_name(self, action: str) -> str:
        name = self._action_names.of(action)
        return f"run the action “{name}” ({action})" if name else f"call {action}"

    def _call(self, call: Json, action: Action) -> str:
        words = self._verb(call["action"], some(map(self._name, call["entities"]), _NAMED))
        if call["action"] == "scene.apply":
            words = "set several things at once"
        values = _values(action)
        if len(values) > _VALUES_SIZE:
            return f"{words}, with the values below"
        if call["action"] in _POSITIONING:
            values += " (0 is closed, 100 is fully open)"
        return f"{words}, with {values}" if values else words

    def _doing(self, deed: Deed) -> str:
        thing = self._name(deed.entity) if deed.entity else deed.subject
        if deed.kind == "call" and deed.action.startswith(UNKNOWN):
            return f"do anything to {thing}" if thing else "do anything"
        if deed.kind == "call":
            return self._calling(deed, thing)
        if deed.kind == "event":
            return f"fire the event {thing}".strip()
        if deed.kind == FOLLOWS:
            return f"change the state of {thing}"
        if deed.kind in ("config", "registry"):
            verb = "delete" if self._is_deletion(deed) else "change the settings of"
            return f"{verb} {thing or 'Home Assistant'}"
        return f"do this: {deed.subject or thing}"

    def _calling(self, deed: Deed, thing: str) -> str:
        """A scene's or a general action goes by what Home Assistant makes of it for the entity."""
        if deed.computed and not thing and domain_of(deed.action) in _WORKED_DOMAINS:
            thing = f"any {domain_of(deed.action).replace('_', ' ')}"
        is_general = domain_of(deed.action) in ("scene", "homeassistant")
        if not (is_general and deed.entity) or domain_of(deed.entity) == "scene":
            return self._verb(deed.action, thing)
        actions = sorted(deed.amounts_to - {deed.action})
        if len(actions) == 1:
            return self._verb(actions[0], thing)
        if domain_of(deed.action) == "homeassistant":
            return self._verb(deed.action, thing)
        return f"set {thing} to {deed.value}" if deed.value not in ("", UNKNOWN) else f"set {thing}"

    def _way(self, deed: Deed) -> str:
        way = ""
        if deed.via and deed.counted:
            way = f", which works by {self._name(deed.via)}"
        elif deed.via:
            way = f", through {self._name(deed.via)}"
        if deed.triggered not in ("", deed.via, deed.entity):
            way += f", set off by {self._name(deed.triggered)}"
        if not way and deed.kind == "call" and deed.root is None and not self._plan.actions:
            return ", when it runs later"
        return way

    def _prospect(self, deed: Deed) -> str:
        """What is asked for outright will happen. What that sets off only can."""
        # A step that an edit writes is asked for too, but runs only later.
        is_at_once = deed.kind in ("config", "registry") or self._is_in_summary(deed.root or deed)
        verb = "will" if is_at_once and _is_asked_for(deed) else "can"
        return f"It {verb} {self._doing(deed)}{self._way(deed)}."

    def _protected(self, deed: Deed) -> str:
        if self._is_in_summary(deed) and deed.guard in _THINGS and deed.entity:
            return f"{self._name(deed.entity)} is one of your protected {deed.guard}."
        words = self._prospect(deed)
        if deed.bears_on:
            guarded = self._name(deed.bears_on)
            return f"{words} That bears on what opens, closes or guards {guarded}."
        return words

    def _unforeseen(self, deed: Deed) -> str:
        if deed.action.startswith(UNKNOWN) and not deed.entity:
            actor = self._name(deed.via) if deed.via else "This"
            return f"{actor} chooses what to do only when it runs. That could be anything at all."
        if deed.kind == "render":
            where = "It brings in a template" if deed.subject == JINJA else "It runs a template"
            return f"{where}, which could read your passwords and other hidden values."
        if deed.kind == "registry" and deed.bears_on:
            return self._protected(deed)
        return f"{self._prospect(deed)} Handrail cannot check that: {deed.opaque}."


def why_it_waits(causes: list[str]) -> str:
    """The policy's main ground for asking, in a sentence."""
    guards = [cause.removeprefix("protect: ") for cause in causes if cause.startswith("protect: ")]
    rules = [cause for cause in causes if cause.startswith("rule ")]
    if guards:
        return f"You are asked because your policy protects {some(guards)}."
    if rules:
        return f"You are asked because of {some(rules)} in your policy."
    if NO_RULE in causes:
        return f"You are asked because {NO_RULE}."
    return "You are asked because only a person can accept its risks."


def _is_asked_for(deed: Deed) -> bool:
    """Whether the agent asks for this very thing, and not for something that sets it off."""
    asked = deed.root or deed
    is_same = (asked.kind, asked.action, asked.entity) == (deed.kind, deed.action, deed.entity)
    return is_same and not deed.via


def _untargeted(action: str) -> str:
    domain, _, verb = action.partition(".")
    if verb == UNKNOWN:
        return f"work any {domain}"
    if domain == "notify":
        return f"send a message by {action}"
    return _WITHOUT_TARGET.get(action, "")


def _sentence(words: str) -> str:
    return f"{words[:1].upper()}{words[1:].removesuffix('.')}."


def _values(action: Action) -> str:
    data = action.params["data"] | dict.fromkeys(action.private.get("hidden") or (), MASK)
    return ", ".join(f"{key} {readable(value)}" for key, value in data.items())


def _entry_edits(impact: Impact) -> list[str]:
    """Nothing, unless entries are all that it alters."""
    entries = impact.written + impact.removed
    if set(impact.domains) - set(map(integration, entries)):
        return []
    parts = [f"create {_entry_name(entry)}" for entry in impact.added]
    for entry in impact.changed:
        was = impact.previous(entry) or entry
        keys = _changed_keys(was, entry)
        what = f"the {some(keys)} of " if keys else ""
        parts.append(f"change {what}{_entry_name(was)}")
    return [f"delete {_entry_name(entry)}" for entry in impact.removed] + parts


def _entry_name(entry: Entry) -> str:
    kind = f"template {entry.domain}" if entry.kind == "template" else entry.kind
    return f"the {kind.replace('_', ' ')} “{entry.name or entry.id}”"


def _changed_keys(was: Entry, entry: Entry) -> list[str]:
    old = was.value
    new = entry.value
    if not isinstance(old, dict) or not isinstance(new, dict):
        return []
    return [str(key) for key in old | new if old.get(key) != new.get(key)]
