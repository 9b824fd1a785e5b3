"""What an entity works by counts as that entity: a relay, a member, a button of its device."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from handrail_addon.gateway.deed import FOLLOWS, UNKNOWN, Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_engine.ha.entities import domain_of
from handrail_engine.tree.entries import HELPERS

from .configs import Configs
from .listeners import Listeners
from .meaning import MESSAGES, SOME, UPDATE, amounts_to
from .protected import Protected, any_action
from .runs import Runs
from .signals import Signal

# These are no parts themselves; what they act on is.
_SEQUENCES = ("script", "scene", "automation", "group")
_CONTROLS = ("button", "switch", "number", "select", "text")
_READ_ONLY = ("sensor", "binary_sensor", "event", "update", "device_tracker", "image")


class Use(NamedTuple):
    """`owner` does `step` when it is asked for `action`."""

    owner: str
    action: str
    step: Deed


class Parts:
    """The parts of the entities that are protected, or that a rule denies or asks for."""

    def __init__(
        self,
        survey: HomeIndex,
        configs: Configs,
        runs: Runs,
        listeners: Listeners,
        protected: Protected,
        is_ruled: Callable[[str], bool],
    ) -> None:
        self._survey = survey
        self._configs = configs
        self._runs = runs
        self._listeners = listeners
        self._protected = protected
        self._is_ruled = is_ruled

    def counted_as(self, deed: Deed) -> Iterator[Deed]:
        """What a deed on a part counts as, for each entity that works by it."""
        if not _may_be_on_a_part(deed):
            return
        part = deed.entity or deed.action
        uses: dict[str, list[Use]] = defaultdict(list)
        for use in self._uses.get(part, ()):
            if deed.entity or _may_equal(use.step.subject, deed.subject):
                uses[use.owner].append(use)
        siblings = [owner for owner in self._on_device(deed.entity) if owner not in uses]
        if deed.kind in ("config", "registry"):
            for owner in (*uses, *siblings):
                yield Deed(deed.kind, entity=owner, via=part, counted=True)
            return
        if deed.entity and not amounts_to(deed, self._survey.services):
            return
        for owner in siblings:
            if owner not in deed.inside:
                yield Deed("call", any_action(owner), owner, via=part, counted=True)
        for owner, own_uses in uses.items():
            yield from self._as_owner(deed, owner, own_uses)

    def _as_owner(self, deed: Deed, owner: str, uses: list[Use]) -> Iterator[Deed]:
        """A step counts as each action that takes it; one that none takes, as any of them."""
        alike = [use for use in uses if self._is_alike(deed, use.step)]
        if owner in deed.inside:
            # It is the action that was asked for. But one pulse both closes and opens a door.
            if self._protected.entities[owner] != "doors" or self._protected.is_wide_open(owner):
                return
            opening = list(filter(_opens, alike))
            if len(opening) in (0, len(alike)):
                return
            alike = opening
        part = deed.entity or deed.action
        for action in dict.fromkeys(use.action for use in alike or uses):
            yield Deed("call", action, owner, level=SOME, via=part, counted=True)
        if alike and owner in self._protected.entities:
            yield Deed(FOLLOWS, entity=owner, via=part)

    def _is_alike(self, deed: Deed, step: Deed) -> bool:
        if not deed.entity:
            return True
        ours, theirs = (amounts_to(call, self._survey.services) for call in (deed, step))
        overlap = bool(ours & theirs) or any_action(deed.entity) in ours | theirs
        return overlap and _may_equal(deed.value, step.value)

    @cached_property
    def _uses(self) -> dict[str, list[Use]]:
        """By the part: an entity, or an action that has none, such as a shell command."""
        survey = self._survey
        uses = defaultdict(list)
        for owner in self._configs.made_from_others:
            domain = domain_of(owner)
            definition = self._configs.definition(owner)
            if definition:
                has_parts = bool(definition.actions or definition.wraps)
            else:
                has_parts = domain != "scene" and bool(survey.members(owner))
            if not has_parts or not self._matters(owner):
                continue
            verbs = [UNKNOWN] if domain == "group" else survey.services.get(domain, ())
            for action in (f"{domain}.{verb}" for verb in verbs if "toggle" not in verb):
                for step in self._steps(Deed("call", action, owner, level=SOME)):
                    uses[step.entity or step.action].append(Use(owner, action, step))
        return uses

    def _matters(self, entity: str) -> bool:
        return entity in self._protected.entities or self._is_ruled(entity)

    def _steps(self, call: Deed) -> Iterator[Deed]:
        """All that an entity does to others when it is called."""
        due = [call]
        seen = {call}
        for deed in due:
            for step in (*self._runs.after(deed), *self._handed_on(call, deed)):
                if (bare := replace(step, via="", inside=frozenset())) not in seen:
                    seen.add(bare)
                    due.append(bare)
        for step in due:
            tells = domain_of(step.action) in (*MESSAGES, "tts") or step.action == UPDATE
            is_part = step.entity != call.entity and domain_of(step.entity) not in _SEQUENCES
            if step.kind != "config" and is_part and not tells and not step.computed:
                yield step

    def _handed_on(self, call: Deed, step: Deed) -> Iterator[Deed]:
        """An event or a helper moves nothing itself: the automations that wait for it do."""
        if call.entity not in self._protected.entities:
            return
        if step.kind == "event":
            signal = Signal("event", step.subject)
        elif domain_of(step.entity) in HELPERS:
            signal = Signal("entity", step.entity)
        else:
            return
        naming = self._listeners.hearing(signal)
        for listener in self._listeners.of(step):
            if listener.steps and listener in naming:
                yield from self._runs.of_steps(listener.name, listener.steps)

    def _on_device(self, entity: str) -> Iterator[str]:
        """The entities that this one may work, as it belongs to the same device."""
        protected = self._protected.entities
        domain = domain_of(entity)
        device = self._survey.rows.get(entity, {}).get("device_id")
        for owner in self._by_device.get(device, ()):
            if owner == entity:
                continue
            if owner in protected:
                # One that is protected in its own right is judged as what it is.
                if entity not in protected or protected[owner] == "locks":
                    yield owner
            elif domain in _CONTROLS:
                yield owner

    @cached_property
    def _by_device(self) -> dict[str | None, list[str]]:
        """The main entities that matter. Two switches of a device are channels, not parts."""
        owners = defaultdict(list)
        for entity, row in self._survey.rows.items():
            if not row["device_id"] or row["entity_category"]:
                continue
            if domain_of(entity) not in _CONTROLS + _READ_ONLY and self._matters(entity):
                owners[row["device_id"]].append(entity)
        return owners


def _may_be_on_a_part(deed: Deed) -> bool:
    if deed.counted:
        return False
    if deed.kind == "registry":  # an area or a label is nobody's part
        return bool(deed.entity)
    return deed.kind in ("call", "event", "config")


def _opens(use: Use) -> bool:
    return use.action == "cover.open_cover"


def _may_equal(one: str, other: str) -> bool:
    return one == other or not {one, other}.isdisjoint(["", UNKNOWN])
