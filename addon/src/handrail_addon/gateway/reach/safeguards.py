"""What the protected entities depend on: what closes or watches them, and what that reads."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from handrail_addon.gateway.deed import FOLLOWS, UNKNOWN, Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_addon.gateway.steps import acts, deciding, either, mappings_in, steps_in
from handrail_engine.changes.effects.runnables import steps_of, triggers_of
from handrail_engine.ha.entities import domain_of
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves
from handrail_engine.util.templates import is_template

from .calls import Calls
from .configs import Configs
from .listeners import Listener, Listeners, variables_of
from .meaning import amounts_to
from .protected import OPENING, Protected
from .runs import Runs
from .signals import ANY_ENTITY, Signal, Signals, computes_ids

# To change one of these does not fire a trigger that names it, but moves or cancels it.
_SETTINGS = ("timer", "input_datetime", "input_number", "counter", "schedule")
# The state of one of these can be the name of an action or of an entity.
_NAMING = ("input_text", "text", "input_select", "select")
_STOPPING = ("turn_off", "delete", UNKNOWN)
_WORD = re.compile(r"\w+")
_ANY_WORD = "*"


class Safeguards:
    """Looks only at what may concern a deed: most of a home has nothing to do with its doors."""

    def __init__(
        self,
        survey: HomeIndex,
        configs: Configs,
        calls: Calls,
        runs: Runs,
        signals: Signals,
        listeners: Listeners,
        protected: Protected,
        after: Callable[[Deed], Iterable[Deed]],
    ) -> None:
        self._survey = survey
        self._configs = configs
        self._calls = calls
        self._runs = runs
        self._signals = signals
        self._listeners = listeners
        self._protected = protected
        self._worked = _Search(after, self._works)
        self._closed = _Search(after, self._may_close)
        self._steering: dict[str, tuple[str, set[Signal]]] = {}

    def at_stake(self, deed: Deed, root: Deed) -> str:
        """The protected entity whose safeguards a deed weakens or steers, or nothing."""
        if not self._protected.entities or deed.kind not in ("call", "config", FOLLOWS):
            return ""
        if self._disables(deed, root) and (entity := self._guarded_by(deed.entity or deed.subject)):
            return entity
        if not deed.entity or deed.counted:
            return ""
        signals = set(self._signals.of_entity(deed.entity))
        for name in self._may_read(deed.entity, signals):
            entity, read = self._steered_by(name)
            # What a protected entity does to itself is judged by its own setting.
            if read & signals and entity != deed.entity and entity not in deed.inside:
                return entity
            if domain_of(deed.entity) in _NAMING and self._computing_for(name) & signals:
                return min(self._protected.entities)
        return ""

    def _disables(self, deed: Deed, root: Deed) -> bool:
        if deed.kind != "call":
            # Whatever a rewritten entity sets off, it may no longer set off.
            return "config" in (deed.kind, root.kind)
        if domain_of(deed.entity) not in ("automation", "script", "scene", "alert"):
            return False
        if self._survey.script_of(deed.action) == deed.entity:
            return False
        actions = amounts_to(deed, self._survey.services)
        return any(action.partition(".")[2] in _STOPPING for action in actions)

    def _works(self, deed: Deed) -> bool:
        return deed.kind == "call" and deed.entity in self._protected.entities

    def _may_close(self, deed: Deed) -> bool:
        return self._works(deed) and not amounts_to(deed, self._survey.services) <= OPENING

    @cached_property
    def _sequences(self) -> dict[str, Any]:
        """The steps of everything that has any."""
        configs = self._configs
        sequences: dict[str, Any] = configs.runnables | configs.blocks
        for entity, definition in configs.definitions.items():
            if definition.actions:
                sequences[entity] = definition.actions
        return sequences

    def _deeds_of(self, name: str) -> list[Deed]:
        if domain_of(name) == "scene":
            return [Deed("call", "scene.turn_on", name)]
        return self._runs.of_steps(name, self._sequences[name]) if name in self._sequences else []

    def _guarded_by(self, name: str) -> str:
        """A protected entity that an automation, script, scene or block closes or watches."""
        return self._closed.first(self._deeds_of(name)) or self._watchers.get(name, "")

    @cached_property
    def _watchers(self) -> dict[str, str]:
        """The automations and alerts that watch a protected entity, or a state made from it."""
        watchers: dict[str, str] = {}
        for entity in self._protected.entities:
            due = [entity]
            for watched in due:
                for signal, listener in self._listening_to(watched):
                    if listener.steps or domain_of(listener.name) == "alert":
                        watchers.setdefault(listener.name, entity)
                    elif signal.kind == "entity" and listener.name not in due:
                        due.append(listener.name)
        return watchers

    def _listening_to(self, entity: str) -> Iterator[tuple[Signal, Listener]]:
        """What listens to every entity does not watch this one in particular."""
        for signal in set(self._signals.of_entity(entity)) - {ANY_ENTITY}:
            for listener in self._listeners.hearing(signal):
                yield signal, listener

    def _may_read(self, entity: str, signals: set[Signal]) -> list[str]:
        """What holds a word by which an entity can be named, or may read any entity."""
        names = [signal.name for signal in signals if signal.kind != "domain"]
        names += [self._survey.rows.get(entity, {}).get("id", ""), _ANY_WORD]
        users: set[str] = set()
        for name in names:
            users.update(self._by_word.get(name.rpartition(".")[2], ()))
        return sorted(users)

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        users = defaultdict(list)
        for name, steps in self._sequences.items():
            definition = self._configs.definitions.get(name)
            text = repr([steps, definition and definition.variables]).lower()
            words = set(_WORD.findall(text))
            if computes_ids(text):
                words.add(_ANY_WORD)
            for word in words:
                users[word].append(name)
        return users

    def _steered_by(self, name: str) -> tuple[str, set[Signal]]:
        """A protected entity that something works unasked, and what decides whether it does."""
        if name not in self._steering:
            own = name in self._protected.entities
            entity = name if own else self._worked.first(self._deeds_of(name))
            read = self._deciding_for(name) if entity and self._runs_unasked(name) else set()
            self._steering[name] = entity, read
        return self._steering[name]

    def _runs_unasked(self, name: str) -> bool:
        return self._starts_unasked(name) or name in self._called_unasked

    def _starts_unasked(self, name: str) -> bool:
        is_running = bool(self._survey.attribute(name, "current"))
        return is_running or name in self._listeners.armed or name in self._protected.entities

    @cached_property
    def _called_unasked(self) -> set[str]:
        """The entities that are called by what is armed or running, or by a protected entity."""
        due = []
        for name in filter(self._starts_unasked, self._sequences):
            due += self._deeds_of(name)
        seen = set(due)
        for deed in due:
            for effect in set(self._runs.after(deed)) - seen:
                seen.add(effect)
                due.append(effect)
        return {deed.entity for deed in seen if deed.kind == "call"}

    def _computing_for(self, name: str) -> set[Signal]:
        """What the steps read whose action or target is computed: those may work anything."""
        config = self._sequences[name]
        steps = list(filter(self._is_computed, steps_in(config)))
        if not steps or not self._runs_unasked(name):
            return set()
        return self._signals.read_by(list(_reading(steps)), variables_of(config), live=False)

    def _is_computed(self, step: Json) -> bool:
        return any(deed.computed for deed in self._calls.of_step(step))

    def _deciding_for(self, name: str) -> set[Signal]:
        config = self._sequences[name]

        def matters(step: Json) -> bool:
            return self._is_computed(step) or bool(self._worked.first(self._calls.of_step(step)))

        if definition := self._configs.definitions.get(name):
            parts: list[Any] = []
            for steps in config.values():
                parts += deciding(steps, matters)
            return self._signals.read_by(list(_reading(parts)), definition.variables, live=False)
        variables = variables_of(config)
        parts = [*either(config, "condition"), *deciding(steps_of(config), matters)]
        signals = self._signals.read_by(list(_reading(parts)), variables, live=False)
        for trigger in triggers_of(config):
            counts_down = any("for" in part for part in mappings_in(trigger))
            for signal in self._signals.of_trigger(trigger, variables):
                if counts_down or (signal.kind == "entity" and domain_of(signal.name) in _SETTINGS):
                    signals.add(signal)
        return signals


class _Search:
    """Follows deeds until one is of a wanted kind, and never twice down a dead end."""

    def __init__(
        self, after: Callable[[Deed], Iterable[Deed]], wanted: Callable[[Deed], bool]
    ) -> None:
        self._after = after
        self._wanted = wanted
        self._dead_ends: set[Deed] = set()

    def first(self, deeds: list[Deed]) -> str:
        """The entity of the nearest wanted deed that these lead to, or nothing."""
        due = list(deeds)
        seen = set(deeds)
        for deed in due:
            if self._wanted(deed):
                return deed.entity
            if deed in self._dead_ends:
                continue
            for effect in self._after(deed):
                if effect not in seen:
                    seen.add(effect)
                    due.append(effect)
        self._dead_ends |= seen
        return ""


def _reading(parts: list[Any]) -> Iterator[Any]:
    """A step reads only through its templates: its target is not read."""
    for part in parts:
        if isinstance(part, dict) and acts(part):
            yield from filter(is_template, leaves(part))
        else:
            yield part
