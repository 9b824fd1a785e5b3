"""What a call on an entity runs in turn: members, a scene's states, a script's steps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from handrail_addon.gateway.deed import UNKNOWN, Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_engine.changes.in_effect import is_in_effect
from handrail_engine.ha.entities import domain_of

from .calls import MAKERS, Calls
from .configs import Configs
from .definition import Definition
from .meaning import SCENES, keys_run, verbs_of
from .protected import Protected

_OPEN_ENDED_PLATFORMS = frozenset({"command_line", "universal", "template"})
# Whether each of these turns on the switch behind a converted entity.
_SWITCHES_ON = {
    **dict.fromkeys(["turn_on", "open_cover", "open_valve", "unlock"], True),
    **dict.fromkeys(["turn_off", "close_cover", "close_valve", "lock"], False),
}


class Runs:
    """One step down from a call. What merely reacts to it is left to the listeners."""

    def __init__(
        self, survey: HomeIndex, configs: Configs, calls: Calls, protected: Protected
    ) -> None:
        self._survey = survey
        self._configs = configs
        self._calls = calls
        self._protected = protected
        # By the steps' identity. They are kept, so that no others can get their identity.
        self._of_steps: dict[int, tuple[Any, list[Deed]]] = {}

    def of_steps(self, name: str, steps: Any) -> list[Deed]:
        """The deeds of steps that belong to a script, automation, entity or block."""
        if id(steps) not in self._of_steps:
            config = self._configs.runnables.get(name) or self._configs.blocks.get(name) or {}
            variables = [config.get(key) for key in ("variables", "trigger_variables")]
            if definition := self._configs.definitions.get(name):
                variables.append(definition.variables)
            deeds = self._calls.of_config(steps, variables)
            self._of_steps[id(steps)] = steps, [replace(d, via=name) for d in dict.fromkeys(deeds)]
        return self._of_steps[id(steps)][1]

    def after(self, call: Deed) -> Iterator[Deed]:
        """The deeds that a call runs directly."""
        if call.kind != "call" or call.counted:
            return
        if call.action in MAKERS:
            yield Deed("config", entity=call.subject, via=call.action)
        inside = call.inside
        if call.entity in self._protected.entities:
            inside |= {call.entity}
        if not call.entity:
            return
        for deed in self._run_by(call):
            yield replace(deed, inside=inside) if inside else deed

    def _run_by(self, call: Deed) -> Iterator[Deed]:
        entity = call.entity
        domain = domain_of(call.entity)
        verbs = verbs_of(call, self._survey.services)
        if domain in ("script", "automation"):
            if verbs <= {"turn_off"}:
                return
            if entity in self._configs.runnables:
                yield from self.of_steps(entity, self._configs.runnables[entity])
            else:
                yield replace(call, opaque="what it runs cannot be read", via="")
        elif domain == "scene":
            yield from self._of_scene(call)
        elif definition := self._configs.definition(entity):
            yield from self._of_definition(call, definition, verbs)
        else:
            for member in self._survey.members(entity):
                yield self._passed_on(call, member)
        if self._survey.platforms.get(entity) in _OPEN_ENDED_PLATFORMS and verbs:
            readable = self._survey.platforms[entity] == "template"
            if not readable or not self._configs.definition(entity):
                yield replace(call, opaque="what it runs cannot be read", via="")

    def _passed_on(self, call: Deed, member: str) -> Deed:
        action = "scene.apply" if call.action in SCENES else call.action
        return Deed("call", action, member, level=call.level, value=call.value, via=call.entity)

    def _of_scene(self, call: Deed) -> Iterator[Deed]:
        """The states come from the files. They are not known if HA may run other ones."""
        members = self._survey.members(call.entity)
        if not members:
            yield replace(call, opaque="what it sets cannot be read", via="")
        applying = Deed("call", "scene.apply", via=call.entity)
        stated: list[Deed] = []
        if self._are_scenes_in_effect:
            for states in self._configs.scenes.get(call.entity, ()):
                stated += self._calls.of_scene(applying, states)
        yield from (deed for deed in stated if deed.entity in members)
        unstated = set(members) - {deed.entity for deed in stated}
        yield from self._calls.of_scene(applying, sorted(unstated))

    @cached_property
    def _are_scenes_in_effect(self) -> bool:
        return is_in_effect(self._survey.home, "scene")

    def _of_definition(self, call: Deed, definition: Definition, verbs: set[str]) -> Iterator[Deed]:
        entity = call.entity
        for key in keys_run(domain_of(entity), verbs, definition.actions):
            yield from self.of_steps(entity, definition.actions[key])
        if not definition.wraps:
            return
        for verb in sorted(verbs):
            action = f"switch.{UNKNOWN}"
            if verb in _SWITCHES_ON and not (call.level and domain_of(entity) != "light"):
                turns_on = _SWITCHES_ON[verb] != definition.inverted
                action = "switch.turn_on" if turns_on else "switch.turn_off"
            yield Deed("call", action, definition.wraps, via=entity)
