"""What derived entities lose or do while their inputs are away. No hold covers these."""

import re
from collections.abc import Iterator

from handrail_engine.changes.notices import Loss
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some
from handrail_engine.util.syntax import as_list, called_action, part_of
from handrail_engine.util.times import span

from .causes import Causes
from .countdowns import Countdowns
from .derived import Derivation, template_blocks
from .ripple import Ripple, builds_on_itself, stops_humidifier
from .runnables import steps_of, triggers_of
from .shakes import ANY, Shake, number
from .triggers import Triggers, duration
from .view import View

# HA's statistics take a fall to less than this part of a total for a new cycle.
_RESET_BELOW = 0.9
_COUNTING = ("count", "count_on", "sum", "total")
_ONLY_READS = re.compile(r"(?!script\.)\w+\.get_\w+")


def follower_losses(ripple: Ripple) -> Iterator[Loss]:
    """The losses among the derived entities that a change reaches."""
    checks = {
        "template": _template_losses,
        "alert": _alert_losses,
        "generic_thermostat": _thermostat_losses,
        "generic_hygrostat": _thermostat_losses,
        "history_stats": _count_losses,
        "statistics": _count_losses,
        "derivative": _derivative_losses,
    }
    for entity_id in sorted(ripple.reached):
        yield from _statistics_losses(ripple, entity_id)
        yield from _measurement_losses(ripple, entity_id)
        derivation = ripple.latest(entity_id)
        if derivation and (check := checks.get(derivation.platform)):
            yield from check(ripple, derivation)


def _statistics_losses(ripple: Ripple, entity_id: str) -> Iterator[Loss]:
    view = ripple.view
    if view.attributes(entity_id).get("state_class") != "total_increasing":
        return
    total = number(view.value(entity_id)) or 0
    shake = ripple.shake(entity_id)
    if shake is None or entity_id not in ripple.derivations:
        return
    derivation = ripple.derivations[entity_id][-1]
    if derivation.platform == "utility_meter":
        reason = _meter_overshoots(ripple, derivation, total)
    elif shake.culprit and total > 0 and _may_fall_below(shake, total * _RESET_BELOW):
        reason = f"it shows a false low value for a moment. {_cure(ripple, shake.culprit)}"
    else:
        reason = ""
    if reason and _is_recorded(view, entity_id):
        message = f"The long-term statistics of {entity_id} would gain a false amount: {reason}"
        yield Loss("statistics", entity_id, message)


def _measurement_losses(ripple: Ripple, entity_id: str) -> Iterator[Loss]:
    """However briefly a value is shown, it can become the hour's minimum or maximum."""
    view = ripple.view
    if view.attributes(entity_id).get("state_class") != "measurement":
        return
    # Only an input can give it a false value, and to work out its shake may take a call to HA.
    if not any(ripple.inputs(derivation) for derivation in ripple.derivations.get(entity_id, ())):
        return
    shake = ripple.shake(entity_id)
    if shake is None or not shake.culprit:
        return
    amounts = _passing_amounts(shake)
    false = sorted(set(amounts) - {number(shake.before), number(shake.after)})
    is_unforeseeable = not amounts and ANY in shake.passing
    if (false or is_unforeseeable) and _is_recorded(view, entity_id):
        shown = f"shows {false[0]:g}" if false else "may show a false value"
        message = (
            f"The long-term statistics of {entity_id} would keep a false minimum or maximum:"
            f" it {shown} for a moment. {_cure(ripple, shake.culprit)}"
        )
        yield Loss("statistics", entity_id, message)


def _may_fall_below(shake: Shake, limit: float) -> bool:
    if amounts := _passing_amounts(shake):
        return min(amounts) < limit
    return ANY in shake.passing


def _passing_amounts(shake: Shake) -> list[float]:
    return [amount for amount in map(number, shake.passing) if amount is not None]


def _meter_overshoots(ripple: Ripple, meter: Derivation, total: float) -> str:
    """Why a meter would count so much that putting it back looks like a new cycle."""
    if ripple.view.attributes(meter.entity_id).get("status") == "paused":
        return ""
    for source, shake in ripple.inputs(meter).items():
        reading = number(shake.before)
        if reading is None or total >= (total + reading) * _RESET_BELOW:
            continue
        if meter.settings.get("delta_values"):
            return f"it counts the value of {source} again before it is put back."
        if shake.culprit and _may_fall_below(shake, reading):
            cure = _cure(ripple, shake.culprit)
            return f"it counts the whole of {source} again before it is put back. {cure}"
    return ""


def _cure(ripple: Ripple, culprit: str) -> str:
    derivation = ripple.derivations[culprit][-1]
    if derivation.is_new and derivation.jinja("availability"):
        return f"That happens one last time: the new `availability` of {culprit} is not loaded yet."
    tests = " and ".join(
        f"has_value('{entity_id}')" for entity_id in list(ripple.inputs(derivation))[:8]
    )
    place = f" ({derivation.entry.place})" if derivation.entry else ""
    return f'To cure that, give {culprit}{place} the line: availability: "{{{{ {tests} }}}}"'


def _is_recorded(view: View, entity_id: str) -> bool:
    reply = view.ha.send("recorder/entity_options/get", entity_id=entity_id)
    options = reply.result_or(None, "unknown_command")
    if options is None:  # an older Core, or no recorder
        return "recorder" in view.ha.call("get_config")["components"]
    return not options["recording_disabled_by"]


def _template_losses(ripple: Ripple, derivation: Derivation) -> Iterator[Loss]:
    entity_id = derivation.entity_id
    settings = derivation.settings
    value = ripple.view.value(entity_id)
    direct = ripple.direct.get(entity_id)
    if not direct or not direct.passing or not direct.returns or derivation.is_triggered:
        return
    if entity_id in ripple.edited and ripple.view.edits_known:
        return
    if "state" not in settings:
        if entity_id.startswith("number.") and number(value) is not None:
            yield Loss("starts_over", entity_id, f"{entity_id} forgets its value, {value}.")
    elif builds_on_itself(derivation) and ripple.fresh_value(derivation) != value:
        message = f"{entity_id} builds on its own state, which is {value}, and starts over."
        yield Loss("starts_over", entity_id, message)
    elif key := {"on": "delay_off", "off": "delay_on"}.get(str(value)):
        delay = duration(ripple.view, settings.get(key), derivation.variables)
        if delay and ripple.fresh_value(derivation) in {"on", "off"} - {value}:
            message = f"The {key} of {entity_id} is running, and starts again: {span(delay)}."
            yield Loss("countdown", entity_id, message, passes_in=delay)


def return_delay(ripple: Ripple, entity_id: str) -> float:
    """How long a template binary sensor keeps a false state, because of its own delay."""
    derivation = ripple.latest(entity_id)
    if derivation is None:
        return 0
    settings = derivation.settings
    value = ripple.view.value(entity_id)
    back, away = ("delay_on", "delay_off") if value == "on" else ("delay_off", "delay_on")
    if derivation.is_triggered or back not in settings or not ripple.inputs(derivation):
        return 0
    shake = ripple.shake(entity_id)
    flips = shake and shake.passing & ({"on", "off"} - {value})
    # Its state template is rendered, and its delay runs, even while it is unavailable.
    is_hidden = "availability" in settings and ripple.flips_unseen(derivation)
    if (flips or is_hidden) and not settings.get(away):
        return duration(ripple.view, settings[back], derivation.variables) or 0
    return 0


def _alert_losses(ripple: Ripple, alert: Derivation) -> Iterator[Loss]:
    source = str(alert.settings.get("entity_id"))
    shake = ripple.shake(source)
    alarming = str(alert.settings.get("state", "on"))
    if shake is None:
        return
    passing = shake.passing - {None, shake.before}
    steps = tuple({"action": f"notify.{name}"} for name in as_list(alert.settings.get("notifiers")))
    if shake.before == alarming and passing:
        message = f"{alert.entity_id} ends and begins again, and sends its messages for both."
        yield Loss("alert", alert.entity_id, message, steps)
    elif passing & {alarming, ANY} and not alert.settings.get("skip_first"):
        yield Loss("alert", alert.entity_id, f"{alert.entity_id} may send a false alert.", steps)


def _thermostat_losses(ripple: Ripple, thermostat: Derivation) -> Iterator[Loss]:
    view = ripple.view
    settings = thermostat.settings
    entity_id = thermostat.entity_id
    device = str(settings.get("heater") or settings.get("humidifier"))
    sensor = str(settings.get("target_sensor"))
    attributes = view.attributes(entity_id)
    reading = number(view.value(sensor))
    target = number(attributes.get("temperature", attributes.get("humidity")))
    shake = ripple.shake(sensor)
    is_on = view.value(entity_id) != "off"
    reason = ""
    if is_on and shake and shake.culprit and reading is not None and target is not None:
        amounts = _passing_amounts(shake)
        if not amounts or any((amount < target) != (reading < target) for amount in amounts):
            reason = f"{sensor} shows a false value for a moment. {_cure(ripple, shake.culprit)}"
    if stops_humidifier(ripple, settings):
        reason = f"it switches it off while {sensor} is unavailable, and then decides afresh."
    if thermostat.platform in ripple.causes.reloads and reading is not None and target is not None:
        first_target = number(settings.get("target_temp")) or target
        starts_on = settings.get("initial_hvac_mode", view.value(entity_id)) not in ("off", False)
        if starts_on != is_on or (is_on and (reading < first_target) != (reading < target)):
            reason = "it starts from its configured mode and temperature before it is put back."
    if reason:
        steps = tuple(
            {"action": f"homeassistant.turn_{how}", "target": {"entity_id": device}}
            for how in ("on", "off")
        )
        yield Loss("switches_device", device, f"{entity_id} may switch {device}: {reason}", steps)


def _count_losses(ripple: Ripple, counter: Derivation) -> Iterator[Loss]:
    settings = counter.settings
    for source, shake in ripple.inputs(counter).items():
        if counter.platform == "statistics":
            counts = settings.get("state_characteristic") in _COUNTING
        else:
            counted = {str(state) for state in as_list(settings.get("state"))}
            passes = counted & {shake.before, *shake.passing} or ANY in shake.passing
            counts = settings.get("type") == "count" and bool(passes)
        if counts and source not in ripple.causes.renames:
            message = f"{counter.entity_id} counts {source} once more when that comes back."
            yield Loss("miscounts", counter.entity_id, message)


def _derivative_losses(ripple: Ripple, derivative: Derivation) -> Iterator[Loss]:
    entity_id = derivative.entity_id
    if number(ripple.view.value(entity_id)) and ripple.inputs(derivative):
        yield Loss("starts_over", entity_id, f"{entity_id} shows 0 until its source next changes.")


class _WayDown:
    """A disturbance as a template block sees it: it is itself reloaded before entities return."""

    def __init__(self, ripple: Ripple) -> None:
        self.view = ripple.view
        self.causes = Causes(writes=ripple.causes.writes)
        self.reached = ripple.reached
        self.slow = ripple.slow
        self._ripple = ripple
        self._reloaded = set(self.view.from_yaml("template"))

    def shake(self, entity_id: str) -> Shake | None:
        shake = self._ripple.shake(entity_id)
        if shake and entity_id in self._reloaded and len(shake.passing) == 1:
            return Shake(shake.before, frozenset(), next(iter(shake.passing)))
        return shake


def block_losses(ripple: Ripple, countdowns: Countdowns) -> Iterator[Loss]:
    """The losses of trigger-based template blocks, which cannot be held."""
    view = ripple.view
    if view.old is None or view.new is None:
        return
    is_reloaded = "template" in ripple.causes.reloads
    triggers = Triggers(_WayDown(ripple) if is_reloaded else ripple)
    for block, place in template_blocks(view.old):
        variables = block.get("trigger_variables") or {}
        steps = tuple(steps_of(block))
        firing = triggers.fired_by_any(triggers_of(block), variables)
        if firing and (steps or not _skips_missing(block)):
            does = "runs its actions" if steps else "updates its entities"
            message = f"The template block at {place} {does} when {some(firing)} drops out."
            yield Loss("runs_template", place, message, steps)
        if not is_reloaded:
            continue
        for trigger in triggers_of(block):
            for countdown in countdowns.of(trigger, variables, view.started):
                message = f"The template block at {place} loses {countdown}."
                yield Loss("countdown", place, message, passes_in=countdown.left)
    if not is_reloaded:
        return
    for block, place in template_blocks(view.new):
        hears_reload = "event_template_reloaded" in repr(triggers_of(block))
        if hears_reload and not all(map(_only_reads, steps_of(block))):
            message = f"The template block at {place} runs its actions after every reload."
            yield Loss("runs_template", place, message, tuple(steps_of(block)))


def _skips_missing(block: Json) -> bool:
    conditions = repr(part_of(block, "conditions"))
    return any(word in conditions for word in ("unavailable", "has_value", "is_number"))


def _only_reads(step: object) -> bool:
    if not isinstance(step, dict):
        return False
    action = called_action(step)
    if action is None:
        return bool(step.keys() & {"variables", "condition"})
    return "response_variable" in step and bool(_ONLY_READS.fullmatch(str(action)))
