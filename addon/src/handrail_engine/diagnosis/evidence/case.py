"""All that is on record about one automation or script, for one question."""

import re
from functools import cached_property
from typing import Any

from handrail_engine.changes.effects.templates import Jinja
from handrail_engine.changes.effects.triggers import duration, period_of
from handrail_engine.changes.effects.view import View
from handrail_engine.diagnosis.facts import shown_safely
from handrail_engine.home import Home
from handrail_engine.home.runnables import Runnable
from handrail_engine.util.json import Json
from handrail_engine.util.times import epoch

from .clock import Clock
from .logbook import Logbook
from .past import Past, Sample
from .spells import Spell, spells_of

# People give a time roughly: what happened this near to it counts.
NEAR_SECONDS = 900
_STORED_TRACES = 5
_RELOAD_SECONDS = 30
# How long HA may take to stop, and to get as far as its automations.
_STOP_SECONDS = 90
_START_SECONDS = 120
# A running home logs something in this time.
_QUIET_SECONDS = 7200


class Case:
    """`asked` is the moment in question, if there is one. `runs` are the stored ones."""

    def __init__(
        self, home: Home, runnable: Runnable, runs: list[Json], asked: float | None = None
    ) -> None:
        self.home = home
        self.runnable = runnable
        self.config = runnable.config or {}
        self.runs = runs
        self.asked = asked
        self.view = View(home, home.states, None, None)
        self.now = self.view.now
        self.end = self.now
        if asked is not None:
            self.end = min(self.now, asked + NEAR_SECONDS)
        self.past = self.past_until(self.end)
        self.clock = Clock(self.view.ha, self.end)
        self.logbook = Logbook(home)
        if self.end == self.now and runnable.state:
            self.logbook.catch_up(runnable.state["entity_id"], self.now)

    def past_until(self, end: float) -> Past:
        """An empty record that ends at a moment."""
        return Past(self.view.ha, self.home.states, self.now, min(end, self.now))

    @cached_property
    def variables(self) -> Json:
        """Those that its triggers see."""
        return {"this": self.runnable.state, **(self.config.get("trigger_variables") or {})}

    def jinja(self, text: Any) -> Jinja:
        """A template of a trigger, with only the variables that it needs."""
        needed: Json = {}
        # A variable can build only on those before it.
        for name, value in reversed(self.variables.items()):
            if re.search(rf"\b{re.escape(name)}\b", f"{text} {list(needed.values())}"):
                needed = {name: value, **needed}
        return Jinja(str(text), needed)

    def period(self, trigger: Json) -> float | None:
        """The seconds of a trigger's `for`; None if they cannot be told."""
        return duration(self.view, period_of(trigger), self.variables)

    def shown(self, value: Any, name: Any = "state") -> str:
        """A state, or the value of an attribute or variable, for a message."""
        return shown_safely(self.home.masker, value, name)

    @cached_property
    def _own(self) -> list[Sample]:
        state = self.runnable.state or {}
        if series := self.past.series(state["entity_id"]):
            return series
        present = Sample(state["last_changed"], state["state"], {})
        return [Sample(self.past.start, None, {}), present]

    @property
    def is_recorded(self) -> bool:
        """Whether its own past is known."""
        return self.past.series(str(self.runnable.entity_id)) is not None

    def listened_at(self, moment: float) -> bool:
        """Whether it was listening at a moment, or began or ceased to."""
        return any(spell.listens and spell.start <= moment <= spell.end for spell in self.spells)

    @cached_property
    def spells(self) -> list[Spell]:
        """Its spells. Read `past` first, its own entity included."""
        own = [sample for sample in self._own if sample.time <= self.end]
        return spells_of(own, self.past.start, self.end)

    def spell_at(self, moment: float) -> Spell:
        """The spell that a moment lies in."""
        for spell in self.spells:
            if moment <= spell.end:
                return spell
        return self.spells[-1]

    @cached_property
    def edited(self) -> float:
        """When it was last reloaded; what came before may have met another config."""
        edited = 0.0
        for spell in self.spells:
            # A reload takes it away and brings it back: two turns, of which the first counts.
            is_return = spell.listens and spell.start < edited + _RELOAD_SECONDS
            if spell.began == "reload" and not is_return:
                edited = spell.start
        return edited

    @cached_property
    def run_times(self) -> list[float]:
        """When it is known to have been triggered, oldest first."""
        times = [epoch(run["timestamp"]["start"]) for run in self.triggered_runs]
        if last := self.runnable.row()["last_triggered"]:
            times.append(epoch(last))
        return sorted(times)

    @cached_property
    def triggered_runs(self) -> list[Json]:
        """The stored runs, less the notes of triggers that did not fire."""
        return [run for run in self.runs if not run.get("not_triggered")]

    def stirred_near(self, moment: float, slack: float) -> bool:
        """Whether it ran at a moment. Each run writes the automation's own state."""
        times = [sample.time for sample in self._own if not sample.is_change]
        return any(abs(time - moment) <= slack for time in [*self.run_times, *times])

    def would_have_trace(self, moment: float) -> bool:
        """Whether HA would still have the trace of a run at a moment."""
        kept = (self.config.get("trace") or {}).get("stored_traces", _STORED_TRACES)
        if self.runnable.key is None or not kept:
            return False
        if len(self.triggered_runs) < int(kept):
            # Traces are saved only by an orderly stop.
            return moment > self.view.started
        return moment > epoch(self.triggered_runs[-1]["timestamp"]["start"])

    def was_last_before_start(self, moment: float) -> bool:
        """Whether HA logged its stop at a moment, or without a logbook, started soon after."""
        entries = self.logbook.entries(moment - _STOP_SECONDS, moment + _STOP_SECONDS)
        if not entries:
            return 0 < self.view.started - moment < NEAR_SECONDS
        return any(map(_is_stop, entries))

    def was_down(self, moment: float) -> bool:
        """Whether HA was not running at a moment. It records no time for a crash."""
        spell = self.spell_at(moment)
        if spell.ended != "restart":
            return False
        samples = self.past.between(str(self.runnable.entity_id), moment, spell.end - 1)
        if len(samples) > 1:
            return False
        if spell.end - moment < _START_SECONDS:
            return any(map(_is_stop, self.logbook.entries(moment - NEAR_SECONDS, moment)))
        until = min(moment + _QUIET_SECONDS, spell.end - _START_SECONDS)
        return not self.logbook.entries(moment, until)


def _is_stop(entry: Json) -> bool:
    return entry.get("domain") == "homeassistant" and entry.get("message") == "stopped"
