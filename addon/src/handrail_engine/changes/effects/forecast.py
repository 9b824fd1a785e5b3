"""Everything that one stage of a change would do besides its diff, and what to do about it."""

import time
from collections.abc import Iterator
from itertools import chain

from handrail_engine.changes.notices import Loss
from handrail_engine.changes.validation import as_run
from handrail_engine.errors import RejectedError
from handrail_engine.tree import Entry
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.times import span

from .causes import Causes
from .countdowns import Countdowns
from .disturbance import Disturbance
from .followers import block_losses, follower_losses, return_delay
from .history import history_losses
from .hold import holds
from .pace import expected_seconds
from .putting_back import PutBack
from .ripple import Ripple
from .runnables import Runnables, steps_of, triggers_of
from .running_state import RunningState
from .runs import run_losses
from .stopped_statistics import stopped_statistics
from .triggers import Triggers, period_of
from .view import View
from .waves import Waves

# "A few seconds": the longest that an automation may be deaf without consent.
BRIEF_SECONDS = 5


class Forecast:
    """Made from one look at the home. It changes nothing."""

    def __init__(self, view: View, causes: Causes, unedited: set[str]) -> None:
        self.view = view
        self.causes = causes
        runnables = {kind: Runnables(view, kind) for kind in ("automation", "script")}
        self.automations = runnables["automation"]
        self._scripts = runnables["script"]
        self._countdowns = Countdowns(view)
        self._disturbance = Disturbance(view, causes, runnables)
        self.state = RunningState(view, causes, unedited)
        self.state.of_helpers(self._disturbance)
        self.state.of_automations(self.automations)
        self.ripple = Ripple(view, causes, self._disturbance)
        self.state.of_followers(self.ripple)
        self.triggers = Triggers(self.ripple)
        if "template" in causes.reloads:
            watching = [automation.triggers for automation in self.automations.all.values()]
            self.ripple.ask_ahead(view.named_in(watching))
        # The entities that take a while to be right again, and the seconds that they take.
        self.slow = self._slow()
        self.ripple.slow = set(self.slow)
        # Each automation that could fire, with the entities and events that could fire it.
        self.firing = self.triggers.firing(self.automations.all.values())
        self.waves = Waves(view, self.automations.all, self.firing)
        self.losses = [*self.state.losses, *self._losses()]
        for entity_id in self.ripple.reached:
            if view.config_entry(entity_id) and entity_id in self.ripple.derivations:
                self.ripple.shake(entity_id)  # which finds the helpers to pause

    @property
    def held(self) -> list[str]:
        """Every automation to hold."""
        return list(chain.from_iterable(self.waves.order))

    @property
    def felt_reloads(self) -> list[str]:
        """The reloads that a hold has to cover: those that touch an entity, or are listened for."""
        heard = set(chain.from_iterable(self.firing.values()))
        felt = set(self._disturbance.felt)
        if any(item["kind"] == PutBack.OPTIONS for item in self.state.put_backs):
            felt.add("input_select")
        for domain in self.causes.reloads:
            if heard & {"call_service", *Causes([domain]).events}:
                felt.add(domain)
        return [domain for domain in self.causes.reloads if domain in felt]

    @property
    def awaited(self) -> set[str]:
        """The entities that have to be back before the hold ends."""
        awaited = set(chain.from_iterable(self.firing.values()))
        awaited.update(self.ripple.paused)
        for item in self.state.put_backs:
            awaited.update(item[key] for key in ("entity_id", "source") if key in item)
        return self.ripple.with_sources(awaited)

    def delay_of(self, automation: str) -> float:
        """How long after the reload an automation has to stay held."""
        return max(
            (self.slow.get(entity_id, 0) for entity_id in self.firing.get(automation, ())),
            default=0,
        )

    def _slow(self) -> dict[str, float]:
        ripple = self.ripple
        slow: dict[str, float] = {}
        waiting = []
        for entity_id in ripple.reached:
            if not entity_id.startswith("binary_"):
                continue
            delay = return_delay(ripple, entity_id)
            if delay:
                waiting.append((entity_id, delay))
        seen = set()
        while waiting:
            entity_id, delay = waiting.pop()
            slow[entity_id] = max(delay, slow.get(entity_id, 0))
            for follower in ripple.followers(entity_id):
                if (entity_id, follower) not in seen:
                    seen.add((entity_id, follower))
                    waiting.append((follower, delay + return_delay(ripple, follower)))
        return slow

    def _stopped(self, runnables: Runnables, kind: str) -> set[str]:
        stopped = set(runnables.replaced) if kind in self.causes.reloads else set()
        return stopped | self.ripple.going.intersection(runnables.all)

    def _losses(self) -> Iterator[Loss]:
        view = self.view
        ripple = self.ripple
        stopped = self._stopped(self.automations, "automation")
        yield from self._countdown_losses(stopped)
        yield from run_losses(view, self.automations, stopped, self.triggers)
        stopped = self._stopped(self._scripts, "script")
        yield from run_losses(view, self._scripts, stopped, self.triggers)
        yield from self._slow_reload_losses()
        yield from self._earlier_hold_losses()
        yield from self._late_losses()
        yield from self._listener_losses()
        yield from self._newborn_losses()
        yield from follower_losses(ripple)
        edited = [each for name in ripple.edited for each in ripple.derivations.get(name, ())]
        yield from stopped_statistics(view, edited, self.causes.writes)
        yield from block_losses(ripple, self._countdowns)
        yield from history_losses(view.home, self.causes.history_moves, self.state.notes)

    def _countdown_losses(self, stopped: set[str]) -> Iterator[Loss]:
        deaf = stopped.union(self.held)
        for entity_id, automation in self.automations.all.items():
            if self.view.value(entity_id) != "on":
                continue
            if entity_id in stopped and not self.automations.entries[entity_id]:
                continue  # that it will not fire is what deleting it means
            variables = automation.variables
            for trigger in filter(period_of, automation.triggers):
                if entity_id not in deaf and not self.triggers.is_shaken(trigger, variables):
                    continue
                for countdown in self._countdowns.of(trigger, variables, automation.since):
                    message = f"{entity_id} loses {countdown}, and will not fire for it."
                    subject = f"{entity_id} {countdown.entity_id}"
                    yield Loss("countdown", subject, message, passes_in=countdown.left)

    def _slow_reload_losses(self) -> Iterator[Loss]:
        if not self.held:
            return
        seconds = expected_seconds(self.view.home, self.felt_reloads)
        if seconds > BRIEF_SECONDS:
            message = (
                f"HA takes about {span(seconds)} to reload; so long {some(self.held)} is deaf."
            )
            yield Loss("long_hold", " ".join(self.felt_reloads), message)

    def _earlier_hold_losses(self) -> Iterator[Loss]:
        """The automations that an earlier change still holds, which this reload would trigger."""
        if "template" not in self.causes.reloads:
            return
        for hold in holds(self.view.home):
            if hold.until <= time.time():
                continue
            entity_id = hold.automations[0]
            if self.view.value(entity_id) == "off":
                message = (
                    f"{entity_id} is still held, for a delayed sensor. Another reload starts that"
                    " delay again, and it then ends after the hold and triggers the automation."
                )
                left = hold.until - time.time()
                yield Loss("runs_automation", entity_id, message, self._steps(entity_id), left)

    def _late_losses(self) -> Iterator[Loss]:
        """The automations whose entities are disturbed for longer than a brief hold lasts."""
        late: set[str] = set()
        for entry_id in self._disturbance.late_entries:
            late.update(self.view.of_config_entry.get(entry_id, ()))
        for entity_id, causes in self.firing.items():
            if (delay := self.delay_of(entity_id)) > BRIEF_SECONDS:
                slow = some(cause for cause in causes if cause in self.slow)
                message = (
                    f"{entity_id} has to be held, and so is deaf, for {span(delay)}: that long"
                    f" {slow} shows a false state, through a delay_on or delay_off."
                )
                yield Loss("long_hold", entity_id, message)
            if dropping := [cause for cause in causes if cause in late]:
                message = (
                    f"{entity_id} may run in half a minute: HA then reloads the integration once"
                    f" more, and {some(dropping)} drops out."
                )
                yield Loss("runs_automation", entity_id, message, self._steps(entity_id))

    def _listener_losses(self) -> Iterator[Loss]:
        """The automations that the hold's own calls trigger.

        One with conditions picks its calls by those; if it runs, the result says so.
        """
        for entity_id, config in self.automations.configs(self.waves.listeners).items():
            if not config.get("conditions", config.get("condition")):
                message = f"{entity_id} runs, as it listens for the calls that hold automations."
                yield Loss("runs_automation", entity_id, message, tuple(steps_of(config)))

    def _steps(self, entity_id: str) -> tuple[Json, ...]:
        return tuple(steps_of(self.automations.configs([entity_id])[entity_id]))

    def _newborn_losses(self) -> Iterator[Loss]:
        """An automation that the reload itself switches on hears the reload's event."""
        view = self.view
        if "automation" not in self.causes.reloads or view.new is None:
            return
        replaced = set(self.automations.replaced)
        for entry in view.new.entries("automation"):
            entity_id = view.running.entity_id(entry)
            is_running = view.running.runs(entry)
            if is_running and entity_id not in replaced:
                continue
            config = self._as_run(entry)
            is_off = is_running and (entity_id in self.held or view.value(entity_id or "") == "off")
            starts_on = config.get("initial_state", not is_off)
            if starts_on and "automation_reloaded" in repr(triggers_of(config)):
                message = f"{entry.id} runs at once, as its trigger is the reload of automations."
                yield Loss("runs_automation", entry.id, message, tuple(steps_of(config)))

    def _as_run(self, entry: Entry) -> Json:
        try:
            config = as_run(self.view.ha, entry)
        except RejectedError:  # HA will not run it
            return {}
        return config if isinstance(config, dict) else {}
