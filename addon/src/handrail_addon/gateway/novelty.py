"""Which deeds come from steps that an edit brings in, and which from steps that it keeps."""

from collections.abc import Iterable
from typing import Any

from handrail_engine.changes.impact import shared_block
from handrail_engine.changes.planning import Plan
from handrail_engine.changes.validation import as_run
from handrail_engine.errors import HandrailError
from handrail_engine.tree import Entry
from handrail_engine.util.json import Json

from .deed import Deed
from .home_index import HomeIndex
from .reach import Reach
from .steps import mappings_in, steps_in

_Key = tuple[str, ...]


class Novelty:
    """Whole steps are compared, so one whose message or brightness differs counts as new."""

    def __init__(self, plan: Plan, survey: HomeIndex, reach: Reach) -> None:
        self._survey = survey
        self._new: set[_Key] = set()
        self._kept: set[_Key] = set()
        impact = plan.file_plan.impact if plan.file_plan else None
        if impact is None or not impact.changed:  # where all is new, that goes without saying
            return
        for entry in impact.written:
            earlier = self._earlier_steps(impact.previous(entry))
            for step in self._steps(entry):
                keys = map(_key, reach.calls.of_step(step))
                if step in earlier:
                    earlier.remove(step)
                    self._kept.update(keys)
                else:
                    self._new.update(keys)

    def is_new(self, deeds: Iterable[Deed]) -> bool:
        """Whether any of these is, or is set off by, a step that the edit adds or alters."""
        return any(_key(deed.root or deed) in self._new for deed in deeds)

    def is_kept(self, deeds: Iterable[Deed]) -> bool:
        """Whether any of these is, or is set off by, a step that the edit leaves as it is."""
        return any(_key(deed.root or deed) in self._kept for deed in deeds)

    def _earlier_steps(self, was: Entry | None) -> list[Json]:
        try:
            return self._steps(was) if was else []
        except HandrailError:  # its blueprint is gone, so it did nothing
            return []

    def _steps(self, entry: Entry) -> list[Json]:
        value = as_run(self._survey.ha, entry)
        if entry.kind == "scene":
            return _scene_steps(value)
        config = [value, shared_block(entry)]
        disabled = [part for part in mappings_in(config) if part.get("enabled") is False]
        dormant = set(map(id, steps_in(disabled)))
        return [step for step in steps_in(config) if id(step) not in dormant]


def _scene_steps(scene: Any) -> list[Json]:
    """A step for each entity, so that one more does not make the others new."""
    entities = scene.get("entities") if isinstance(scene, dict) else None
    if not isinstance(entities, dict):
        return []
    return [
        {"action": "scene.apply", "data": {"entities": {entity: state}}}
        for entity, state in entities.items()
    ]


def _key(deed: Deed) -> _Key:
    return (deed.kind, deed.action, deed.entity, deed.subject, deed.level, deed.value)
