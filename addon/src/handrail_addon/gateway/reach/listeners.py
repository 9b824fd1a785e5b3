"""What reacts to a deed: automations, template blocks, waiting runs and derived entities."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from handrail_addon.gateway.deed import Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_addon.gateway.steps import mappings_in
from handrail_engine.changes.effects.hold import holds
from handrail_engine.changes.effects.runnables import steps_of, triggers_in, triggers_of
from handrail_engine.ha.entities import domain_of
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list, called_action, trigger_type

from .configs import Configs
from .definition import Definition
from .meaning import amounts_to, is_computed, outcomes
from .signals import ANY_ENTITY, Signal, Signals


@dataclass(frozen=True, eq=False)
class Listener:
    """An entity, or a template block, whose state changes or whose steps run on a signal."""

    name: str
    steps: Any = None
    # The signal decides the entity's state, so what gives it counts as the entity.
    works_by: bool = False
    # The states that a state trigger waits for; empty for any.
    to: frozenset[str] = frozenset()


Hearing = tuple[Iterable[Signal], Listener]


class Listeners:
    """Everything in a home that listens, by what it listens to."""

    def __init__(self, survey: HomeIndex, configs: Configs, signals: Signals) -> None:
        self._survey = survey
        self._configs = configs
        self._signals = signals

    def of(self, deed: Deed) -> list[Listener]:
        """What may react to a deed."""
        listeners: list[Listener] = []
        for signal in self._signals.of_deed(deed):
            listeners += self.hearing(signal)
        listeners = list(dict.fromkeys(listeners))
        if deed.kind != "call":
            return listeners
        states = outcomes(amounts_to(deed, self._survey.services))
        if states is None:
            return listeners
        return [listener for listener in listeners if not listener.to or listener.to & states]

    @cached_property
    def armed(self) -> dict[str, Json]:
        """The config of each automation that is on, and of each template block with triggers."""
        configs = self._configs.runnables
        automations = [entity for entity in configs if domain_of(entity) == "automation"]
        off = self._switched_off(automations)
        armed = {entity: configs[entity] for entity in automations if entity not in off}
        return armed | self._configs.blocks

    def _switched_off(self, automations: list[str]) -> set[str]:
        survey = self._survey
        off = {entity for entity in automations if survey.state(entity) != "on"}
        # One that a reload holds is off only for a moment, which may have passed since.
        for hold in holds(survey.home):
            off.difference_update(hold.automations)
        states = survey.ha.states(ids=off).result()
        return off - {entity for entity, now in states.items() if now["state"] == "on"}

    def hearing(self, signal: Signal) -> list[Listener]:
        """The listeners of one signal."""
        listeners = list(self._by_signal.get(signal, ()))
        if signal.kind == "entity":
            for reader, works_by in self._configs.plain_readers(signal.name):
                listeners.append(Listener(reader, works_by=works_by))
        return listeners

    @cached_property
    def _by_signal(self) -> dict[Signal, list[Listener]]:
        index = defaultdict(list)
        for signals, listener in (*self._triggered(), *self._waiting(), *self._derived()):
            for signal in signals:
                index[signal].append(listener)
        return index

    def _triggered(self) -> Iterator[Hearing]:
        for name, config in self.armed.items():
            variables = variables_of(config)
            for trigger in triggers_of(config):
                listener = Listener(name, config, to=_awaited(trigger))
                yield self._signals.of_trigger(trigger, variables), listener

    def _waiting(self) -> Iterator[Hearing]:
        """A run in progress goes on from its wait. No API shows a template entity's runs."""
        for entity, config in self._configs.runnables.items():
            if runs := self._survey.attribute(entity, "current"):
                steps = steps_of(config)
                yield from self._waits(entity, steps, variables_of(config), queued=runs > 1)
        for entity, definition in self._configs.definitions.items():
            for steps in chain.from_iterable(definition.actions.values()):
                yield from self._waits(entity, as_list(steps), definition.variables, queued=False)

    def _waits(
        self, entity: str, steps: list[Any], variables: Json, *, queued: bool
    ) -> Iterator[Hearing]:
        for position, step in enumerate(steps):
            signals: set[Signal] = set()
            for part in mappings_in(step):
                signals |= self._awaited_by(part, variables)
            if signals:
                yield signals, Listener(entity, steps if queued else steps[position:])

    def _awaited_by(self, step: Json, variables: Json) -> set[Signal]:
        if (action := called_action(step)) is not None:
            # A caller goes on when the script that it has called ends, or is stopped.
            if is_computed(action):
                return {Signal("domain", "script")}
            script = self._survey.script_of(action.lower())
            if self._survey.state(script) == "on":
                return {Signal("entity", script)}
            return set()
        tests = [step[key] for key in ("wait_template", "while", "until") if key in step]
        signals = self._signals.read_by(tests, variables) if tests else set()
        for trigger in triggers_in(step.get("wait_for_trigger")):
            signals |= self._signals.of_trigger(trigger, variables)
        return signals

    def _derived(self) -> Iterator[Hearing]:
        survey = self._survey
        for entity in self._configs.made_from_others:
            domain = domain_of(entity)
            if domain in ("automation", "script", "scene"):
                continue
            signals = []
            if domain == "zone":
                signals.append(Signal("domain", "person"))
            sources = survey.sources(entity)
            signals += [Signal("entity", source) for source in sources]
            if signals:
                yield signals, Listener(entity)
            if definition := self._configs.definitions.get(entity):
                yield from self._defined(entity, definition, shows_sources=bool(sources))

    def _defined(self, entity: str, made: Definition, *, shows_sources: bool) -> Iterator[Hearing]:
        variables = made.variables | {"this": self._survey.states[entity]}
        # One with triggers renders only when they fire, with variables that are not known here.
        signals = self._signals.read_by(made.state, variables, live=not made.triggers)
        for trigger in made.triggers:
            signals |= self._signals.of_trigger(trigger, variables)
        signals.discard(Signal("entity", entity))
        if self._survey.platforms.get(entity) == "template":
            yield signals, Listener(entity, works_by=True)
            if made.looks:
                yield self._signals.read_by(made.looks, variables, live=False), Listener(entity)
            return
        if not signals and not shows_sources:
            signals = {ANY_ENTITY}
        yield signals, Listener(entity, made.actions if made.regulates else None)


def variables_of(config: Json) -> Json:
    """The variables that the templates of an automation, script or block can use."""
    variables: Json = {}
    for part in mappings_in(config):
        for key in ("trigger_variables", "variables"):
            if isinstance(part.get(key), dict):
                variables |= part[key]
    return variables


def _awaited(trigger: Json) -> frozenset[str]:
    states = as_list(trigger.get("to"))
    by_state = trigger_type(trigger) == "state"
    if not by_state or "attribute" in trigger or any(map(is_computed, states)):
        return frozenset()
    return frozenset(states)
