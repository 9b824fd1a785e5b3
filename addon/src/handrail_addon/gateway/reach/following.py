"""Follow a deed through targets, groups, scenes, scripts, templates and automations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from handrail_addon.gateway.deed import FOLLOWS, Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_engine.errors import LimitError

from .calls import Calls
from .configs import Configs
from .listeners import Listeners
from .meaning import amounts_to
from .parts import Parts
from .protected import SAFEGUARDS, Protected
from .reloads import after_reload
from .runs import Runs
from .safeguards import Safeguards
from .signals import Signals

MAX_DEEDS = 50_000


class Reach:
    """What deeds come to in one surveyed home."""

    def __init__(self, survey: HomeIndex, is_ruled: Callable[[Deed], bool]) -> None:
        """`is_ruled` says whether a `deny` or `ask` may speak of a deed's entity."""
        self._survey = survey
        self.configs = configs = Configs(survey)
        self.calls = calls = Calls(survey)
        self._protected = protected = Protected(survey)
        self._runs = runs = Runs(survey, configs, calls, protected)
        signals = Signals(survey)
        self._listeners = listeners = Listeners(survey, configs, signals)

        def is_entity_ruled(entity: str) -> bool:
            areas = survey.area_names(entity)
            labels = survey.label_names(entity)
            return is_ruled(Deed("call", entity=entity, counted=True, areas=areas, labels=labels))

        self._parts = Parts(survey, configs, runs, listeners, protected, is_entity_ruled)
        self._safeguards = Safeguards(
            survey, configs, calls, runs, signals, listeners, protected, self._after
        )
        self._effects: dict[Deed, list[Deed]] = {}

    def all_of(self, roots: Iterable[Deed]) -> list[Deed]:
        """These deeds and all that they set off, each with the facts that rules ask about."""
        deeds: list[Deed] = []
        for asked in dict.fromkeys(roots):
            root = self._described(asked)
            deeds += [root, *self._safeguarded(root, root), *self._following(asked, root)]
            if len(deeds) > MAX_DEEDS:
                raise LimitError("The change reaches too much to be judged", "Split it up.")
        return deeds

    def set_off_by(self, side_effects: Iterable[Deed]) -> list[Deed]:
        """The same for deeds that nobody asked for, and that need no `allow` of their own."""
        change = Deed("system")
        return [replace(deed, root=change) for deed in self.all_of(side_effects)]

    def _following(self, asked: Deed, root: Deed) -> Iterator[Deed]:
        for effect in self._set_off(asked):
            deed = replace(self._described(effect), root=root)
            yield from (deed, *self._safeguarded(deed, root))

    def steps_behind(self, deeds: Iterable[Deed]) -> list[Any]:
        """The config that these deeds come from: an approval holds only while it stays the same."""
        configs = self.configs
        steps = []
        for name in sorted({deed.via for deed in deeds if deed.kind in ("call", "event")}):
            definition = configs.definition(name)
            sources = (configs.runnables, configs.blocks, configs.scenes)
            steps.append(
                [definition and definition.actions, *(source.get(name) for source in sources)]
            )
        return steps

    def _set_off(self, root: Deed) -> Iterator[Deed]:
        due = [root]
        seen = {root}
        for deed in due:
            for effect in self._after(deed):
                reached = replace(effect, triggered=effect.triggered or deed.triggered)
                if (key := replace(reached, via="")) not in seen:
                    seen.add(key)
                    due.append(reached)
                    yield reached

    def _after(self, deed: Deed) -> list[Deed]:
        """What a deed leads to directly."""
        key = replace(deed, via="", triggered="", root=None)
        if key not in self._effects:
            effects = [*self._runs.after(key), *self._parts.counted_as(key), *self._heard(key)]
            self._effects[key] = [*effects, *after_reload(key, self._survey)]
        return self._effects[key]

    def _heard(self, deed: Deed) -> Iterator[Deed]:
        if deed.kind == "registry" or (deed.counted and deed.kind != FOLLOWS):
            return
        source = deed.entity or deed.subject or deed.action
        for listener in self._listeners.of(deed):
            if listener.steps:
                yield Deed(FOLLOWS, entity=listener.name, via=source, triggered=listener.name)
                steps = self._runs.of_steps(listener.name, listener.steps)
                yield from (replace(step, triggered=listener.name) for step in steps)
            elif listener.name not in deed.inside:
                yield Deed(
                    FOLLOWS,
                    entity=listener.name,
                    via=source,
                    counted=listener.works_by,
                    inside=deed.inside,
                )

    def _placed(self, deed: Deed) -> Deed:
        survey = self._survey
        entity = deed.entity
        name = str(survey.attribute(entity, "friendly_name") or "")
        areas = survey.area_names(entity)
        labels = survey.label_names(entity)
        return replace(deed, name=name, areas=areas, labels=labels)

    def _described(self, deed: Deed) -> Deed:
        deed = replace(self._placed(deed), guard=deed.guard or self._protected.guard(deed))
        if deed.kind == "call" and deed.entity:
            return replace(deed, amounts_to=amounts_to(deed, self._survey.services))
        return deed

    def _safeguarded(self, deed: Deed, root: Deed) -> list[Deed]:
        """The deed once more, if `protect: safeguards` covers it too."""
        entity = self._safeguards.at_stake(deed, root)
        return [replace(deed, guard=SAFEGUARDS, bears_on=entity, root=root)] if entity else []
