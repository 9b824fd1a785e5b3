"""What HA has recorded of a backtest's cast, over its window and some time before."""

from collections import defaultdict
from functools import cached_property

from handrail_engine.changes.effects.triggers import duration
from handrail_engine.diagnosis.evidence.logbook import Logbook
from handrail_engine.diagnosis.evidence.past import Past, Sample
from handrail_engine.util.json import Json

from .cast import Cast, Pair
from .needs import mappings, templates_in
from .timeline import WITNESS, Outage, Timeline, outages

_DAY = 86400
# How much further back to look, in turn, for the last change of an entity that was quiet then.
_LOOK_BACK = (7 * _DAY, 400 * _DAY)
_PERIOD_KEYS = frozenset({"for", "delay", "timeout", "duration", "delay_on", "delay_off"})


class Recording:
    """The play runs from `start`; its runs count from `since`, which is `asked` if it can be."""

    def __init__(self, cast: Cast, asked: float, until: float) -> None:
        self._cast = cast
        self._view = cast.view
        self._logbook = Logbook(cast.view.home)
        self._inputs = cast.replayed | cast.steered
        self.asked = asked
        self.until = until
        self._logbook.catch_up(WITNESS, self._view.now)
        self.past = Past(self._view.ha, self._view.states, self._view.now, until)
        plain = {WITNESS, *cast.subjects} - self._inputs
        self.past.read_from(max(0, asked - self._lead()), plain, self._inputs)
        begins = min(map(self.begin_of, plain | self._inputs))
        self.start = self.past.start if begins >= until else max(self.past.start, begins)
        self.since = max(asked, self.start)

    def _lead(self) -> float:
        """The play starts early, so that what is under way at `since` is so in it too."""
        longest = 0.0
        for mapping in mappings(list(self._cast.needs.configs.values())):
            for key in mapping.keys() & _PERIOD_KEYS:
                if not templates_in(mapping[key]):
                    longest = max(longest, duration(self._view, mapping[key], {}) or 0)
        return _DAY + longest

    def begin_of(self, entity_id: str) -> float:
        """When an entity's record begins; `until` if it has none."""
        for sample in self.past.series(entity_id) or []:
            if sample.state is not None:
                return sample.time
        return self.until

    @cached_property
    def _log(self) -> dict[str, list[Json]]:
        entity_ids = sorted(self._cast.subjects | self._cast.steered)
        log = defaultdict(list)
        for entry in self._logbook.entries(self.start, self.until, *entity_ids):
            log[entry.get("entity_id", "")].append(entry)
        return log

    def runs_logged(self, pair: Pair) -> list[Json]:
        """The logbook's entries for the runs of an automation."""
        log = self._log[pair.entity_id]
        return [entry for entry in log if entry.get("message", "").startswith("triggered")]

    @cached_property
    def outages(self) -> list[Outage]:
        """The times in which HA was down."""
        return outages(self.past, self._logbook, [WITNESS, *self._cast.subjects])

    def own_samples(self, pair: Pair) -> list[Sample]:
        """It is taken to listen before its record begins, and since it last failed to load."""
        samples = list(self.past.series(pair.entity_id) or [Sample(self.start, None, {})])
        while len(samples) > 1 and samples[-1].is_missing and samples[-2].is_missing:
            samples.pop()
        if samples[-1].is_missing:
            samples[-1] = samples[-1]._replace(state="on")
        if samples[0].state is None:
            samples[0] = samples[0]._replace(state="on")
        return samples

    def timeline(self) -> Timeline:
        """All of it as moves."""
        cast = self._cast
        timeline = Timeline(self._view, self.past, self.start, self.outages)
        changed = self._last_changes()
        for entity_id in sorted(cast.replayed):
            timeline.replay(entity_id, changed[entity_id])
        for entity_id in sorted(cast.steered):
            timeline.steer(entity_id, changed[entity_id], self._log[entity_id], cast.subjects)
        for pair in cast.pairs:
            timeline.follow(pair.entity_id, self.own_samples(pair))
            for entry in filter(self._is_by_hand, self.runs_logged(pair)):
                timeline.call(entry["when"], "automation.trigger", {"entity_id": pair.entity_id})
        return timeline

    def _is_by_hand(self, run: Json) -> bool:
        return not run.get("source") and run.get("context_entity_id") not in self._cast.subjects

    def _last_changes(self) -> dict[str, float]:
        """When each input last changed before the play. The record stamps that with its start."""
        changed = dict.fromkeys(self._inputs, self.start)
        quiet = set()
        for entity_id in self._inputs:
            state = self._view.states.get(entity_id)
            times = _change_times(self.past, entity_id)
            if state and state["last_changed"] <= self.start:
                changed[entity_id] = state["last_changed"]
            elif not any(self.past.start < time <= self.since for time in times):
                quiet.add(entity_id)
        earlier = Past(self._view.ha, self._view.states, self._view.now, self.past.start)
        for seconds in _LOOK_BACK:
            earlier.read_from(max(0, self.past.start - seconds), quiet, set())
            for entity_id in sorted(quiet):
                times = _change_times(earlier, entity_id)
                changed[entity_id] = max(times, default=self.start)
                if len(times) > 1:
                    quiet.remove(entity_id)
        return changed


def _change_times(past: Past, entity_id: str) -> list[float]:
    return [sample.time for sample in past.series(entity_id) or [] if sample.is_change]
