"""Run a stage of a change so that it does nothing but what its diff says."""

import contextlib
import time
from collections.abc import Iterator

from handrail_engine.changes import writing
from handrail_engine.changes.notices import Notice
from handrail_engine.errors import HandrailError
from handrail_engine.home import Home
from handrail_engine.protocol.reports import HoldRow
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.times import span

from .forecast import BRIEF_SECONDS, Forecast
from .history import note_vacated
from .hold import LEASE_SECONDS, Hold
from .pace import note_pace
from .putting_back import PutBack, put_back
from .shakes import MISSING
from .stages import Stage
from .witness import Witness

# How long an entity that is back with another value gets to return to its old one.
_DOUBT_SECONDS = 0.7
_POLL_SECONDS = 0.04


class Guard:
    """Holds, settles, puts back and releases. Its user has the journal's lock."""

    def __init__(self, home: Home, change_id: str, forecasts: dict[Stage, Forecast]) -> None:
        self._home = home
        self._change_id = change_id
        self._forecasts = forecasts
        self._still_held: set[str] = set()
        self._renames: dict[str, str] = {}
        self.notices: list[Notice] = []
        # Each hold: its automations, and its seconds.
        self.holds: list[HoldRow] = []

    def reload(self, domains: list[str]) -> None:
        """Reload domains, each within its stage."""
        felt = []
        if forecast := self._forecasts.get("entities"):
            felt = forecast.felt_reloads
        # Each reload reads the whole config, so those that nothing notices stay out of the hold.
        unfelt = [domain for domain in domains if domain not in (*felt, "automation")]
        writing.reload(self._home.ha, unfelt)
        with self.stage("entities"):
            writing.reload(self._home.ha, [domain for domain in domains if domain in felt])
        if "automation" in domains:
            with self.stage("automations"):
                writing.reload(self._home.ha, ["automation"])

    @contextlib.contextmanager
    def stage(self, name: Stage) -> Iterator[None]:
        """Guard the block, which does what the stage's forecast was made for."""
        forecast = self._forecasts.get(name)
        if forecast is None:
            yield
            return
        hold = self._hold_for(forecast)
        is_needed = bool(hold.waves or hold.paused or hold.put_backs)
        with contextlib.closing(Witness(forecast)) as witness:
            began = time.monotonic()
            try:
                if is_needed:
                    hold.begin(self._home, LEASE_SECONDS + len(forecast.ripple.direct) / 50)
                self._relabel(forecast)
                yield
            except BaseException:
                # The hold is in the journal, so what fails here is tried again.
                with contextlib.suppress(HandrailError):
                    self._end(forecast, hold)
                raise
            reloading = time.monotonic() - began
            if is_needed:
                self._end(forecast, hold)
            seconds = time.monotonic() - began
            note_vacated(self._home, forecast.causes.history_moves, forecast.losses)
            note_pace(self._home, forecast.felt_reloads, reloading)
            self.notices += witness.report(self._home.ha.states().result())
        if forecast.held:
            self.holds.append({"automations": forecast.held, "seconds": round(seconds, 2)})
            if seconds > max(forecast.slow.values(), default=0) + BRIEF_SECONDS:
                message = f"HA was slow: {some(forecast.held)} had to be held for {span(seconds)}."
                self.notices.append(Notice("long_hold", message))

    def _hold_for(self, forecast: Forecast) -> Hold:
        self._renames |= forecast.causes.renames
        waves = [
            sorted(self._old_and_new_ids(wave) - self._still_held) for wave in forecast.waves.order
        ]
        put_backs = []
        for item in forecast.state.put_backs:
            if item["kind"] == PutBack.SWITCH:
                put_backs.append(self._join_waves(item, waves))
            else:
                put_backs.append(item | {"entity_id": self._new_id(item["entity_id"])})
        entry_ids = map(forecast.view.config_entry, forecast.ripple.paused)
        return Hold(
            self._change_id,
            waves=[wave for wave in waves if wave],
            paused=list(filter(None, entry_ids)),
            put_backs=put_backs,
            refreshed=list(map(self._new_id, forecast.waves.refreshed)),
        )

    def _join_waves(self, switch: Json, waves: list[list[str]]) -> Json:
        """Add every id of a restarted automation to its wave; return its put-back for the hold."""
        names = self._old_and_new_ids(switch["entity_ids"])
        for wave in waves:
            if names.intersection(wave):
                wave.extend(sorted(names.difference(wave)))
        is_held = names & self._still_held.union(*waves)
        state = "off" if is_held else switch["state"]
        return switch | {"entity_ids": sorted(names), "state": state}

    def _new_id(self, entity_id: str) -> str:
        """What an entity is called once the change has renamed it."""
        return self._renames.get(entity_id, entity_id)

    def _old_and_new_ids(self, entity_ids: list[str]) -> set[str]:
        return {*entity_ids, *map(self._new_id, entity_ids)}

    def _relabel(self, forecast: Forecast) -> None:
        """HA restores a triggered entity with its last name and icon, so those must be the new."""
        ha = forecast.view.ha
        for entity_id, state in ha.states(ids=forecast.state.relabels).result().items():
            attributes = state["attributes"] | forecast.state.relabels[entity_id]
            body = {"state": state["state"], "attributes": attributes}
            ha.rest("POST", f"/api/states/{entity_id}", body)

    def _end(self, forecast: Forecast, hold: Hold) -> None:
        ha = self._home.ha.unmasked()
        switches = []
        settings = []
        once_settled = []
        for item in hold.put_backs:
            if item["kind"] == PutBack.SWITCH:
                switches.append(item)
            elif item["kind"] in (PutBack.OPTIONS, PutBack.MEMBERS):
                settings.append(item)
            else:
                once_settled.append(item)
        put_back(ha, switches + settings)
        if hold.paused:
            self._settle(forecast, forecast.ripple.direct.keys() - forecast.ripple.paused, 0)
            hold.resume_helpers(ha)
        brief = [delay for delay in map(forecast.delay_of, forecast.held) if delay <= BRIEF_SECONDS]
        states = self._settle(forecast, forecast.awaited, max(brief, default=0))
        if once_settled:
            put_back(ha, once_settled)
        spared = self._prolong(forecast, states)
        hold.release(self._home, spared)

    def _settle(self, forecast: Forecast, entity_ids: set[str], delay: float) -> dict[str, Json]:
        """Wait until some entities are back and quiet; return their states under their old ids."""
        ha = forecast.view.ha
        going = forecast.ripple.going - forecast.causes.renames.keys()
        awaited = list(entity_ids - going)
        if not awaited and not forecast.held:
            return {}
        limited = list(filter(forecast.ripple.is_rate_limited, awaited))
        began = time.monotonic()
        last_values = None
        while True:
            states = self._read(forecast, awaited)
            values = {entity_id: state["state"] for entity_id, state in states.items()}
            waited = time.monotonic() - began
            away, patience = _outstanding(forecast, awaited, states, delay)
            if limited and not away:
                new_ids = [self._new_id(entity_id) for entity_id in limited]
                ha.service("homeassistant.update_entity", {"entity_id": new_ids})
                limited = []
                continue
            if waited >= patience and (values == last_values or waited > patience + _DOUBT_SECONDS):
                break
            last_values = values
            time.sleep(_POLL_SECONDS)
        if away and forecast.held:
            message = f"Not back yet: {some(away)}. Its return may trigger automations."
            self.notices.append(Notice("not_back", message))
        return states

    def _read(self, forecast: Forecast, entity_ids: list[str]) -> dict[str, Json]:
        """The present states of some entities, under their old ids."""
        new_ids = {entity_id: self._new_id(entity_id) for entity_id in entity_ids}
        states = forecast.view.ha.states(ids=new_ids.values()).result()
        return {old_id: states[new_id] for old_id, new_id in new_ids.items() if new_id in states}

    def _prolong(self, forecast: Forecast, states: dict[str, Json]) -> frozenset[str]:
        """Go on holding the automations whose entities still show a false state."""
        view = forecast.view
        lagging = set()
        for entity_id, delay in forecast.slow.items():
            state = states.get(entity_id)
            if delay > BRIEF_SECONDS and state and state["state"] != view.value(entity_id):
                lagging.add(entity_id)
        spared = set()
        for entity_id, causes in forecast.firing.items():
            awaited = lagging.intersection(causes)
            if not awaited:
                continue
            name = self._new_id(entity_id)
            seconds = forecast.delay_of(entity_id)
            wanted = {self._new_id(sensor): str(view.value(sensor)) for sensor in awaited}
            Hold(self._change_id, [[name]]).prolong(self._home, seconds + 1, wanted)
            spared.add(name)
            message = f"{name} is held until {some(wanted)} is back: at most {span(seconds)} more."
            self.notices.append(Notice("still_held", message))
        self._still_held |= spared
        return frozenset(spared)


def _outstanding(
    forecast: Forecast, entity_ids: list[str], states: dict[str, Json], delay: float
) -> tuple[list[str], float]:
    """The entities that are still away, and how long to wait for all that are not as they were.

    An entity's own `delay_on` or `delay_off` is waited for if it is at most `delay`.
    """
    away = []
    patience = 0.0
    for entity_id in entity_ids:
        before = forecast.view.value(entity_id)
        state = states.get(entity_id)
        if before is None or (state and state["state"] == before):
            continue
        if _is_away(forecast, entity_id, state):
            away.append(entity_id)
            seconds: float = BRIEF_SECONDS
        else:
            own_delay = forecast.slow.get(entity_id, 0)
            seconds = _DOUBT_SECONDS + (own_delay if own_delay <= delay else 0)
        patience = max(patience, seconds)
    return away, patience


def _is_away(forecast: Forecast, entity_id: str, state: Json | None) -> bool:
    """Whether an entity has yet to be set up again, or to get its first value."""
    if state is None or state["attributes"].get("restored"):
        return True
    is_fetched = (
        entity_id in forecast.ripple.direct and entity_id not in forecast.ripple.derivations
    )
    return is_fetched and state["state"] in MISSING
