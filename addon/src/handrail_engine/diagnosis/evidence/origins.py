"""What really fired a run, and whether that was a real change."""

import re
from typing import Any, NamedTuple

from handrail_engine.changes.effects.shakes import MISSING
from handrail_engine.home.traces import triggers_with_paths
from handrail_engine.util.json import Json
from handrail_engine.util.masking import MASK
from handrail_engine.util.passwords import hide_password
from handrail_engine.util.prose import some
from handrail_engine.util.syntax import as_list, part_of
from handrail_engine.util.times import epoch

from .case import Case
from .levels import within
from .past import Sample
from .run import trigger_of

_START_UP_SECONDS = 300
_GAP_WORDS = re.compile(r"unavailable|not has_value")


class Origin(NamedTuple):
    """`no_change` says why no real change fired the run, and `advice` how to prevent that."""

    words: str
    no_change: str | None = None
    advice: str = ""
    # The config shows that it wants such runs.
    is_meant: bool = False


def origin_of(case: Case, trace: Json, *, with_author: bool) -> Origin:
    """What fired a run. Its author costs a look at the logbook."""
    trigger = trigger_of(trace)
    if "from_state" in trigger and trigger.get("entity_id"):
        return _Change(case, trace).origin(with_author=with_author)
    if trigger.get("platform"):
        words = str(trigger.get("description") or trigger["platform"])
        event = trigger.get("event")
        if isinstance(event, dict):
            words += _by(case.logbook.user((event.get("context") or {}).get("user_id")))
        return Origin(words)
    author = case.logbook.user(trace["context"].get("user_id"))
    if with_author:
        start = epoch(trace["timestamp"]["start"])
        entry = case.logbook.entry_at(str(case.runnable.entity_id), start)
        author = case.logbook.author(entry) or author
    if case.runnable.kind == "script":
        return Origin(f"called{_by(author)}")
    words = f"started by hand or by `automation.trigger`{_by(author)}, with no trigger"
    if part_of(trace["config"], "conditions") and "condition/0" not in trace["trace"]:
        words += ", which skips its conditions"
    return Origin(words)


def _by(author: str | None) -> str:
    return f", by {author}" if author else ""


def _sample(state: Json | None) -> Sample:
    if not state:
        return Sample(0, None, {})
    state = hide_password(state)
    return Sample(epoch(state["last_updated"]), state["state"], state["attributes"])


class _Change:
    """A run that a change of an entity fired."""

    def __init__(self, case: Case, trace: Json) -> None:
        self._case = case
        self._trace = trace
        self._trigger = trigger_of(trace)
        self._entity_id = self._trigger["entity_id"]
        self._old = _sample(self._trigger["from_state"])
        self._new = _sample(self._trigger.get("to_state"))
        self._config: Json = {}
        for index, (_, config) in enumerate(triggers_with_paths(trace["config"])):
            if str(index) == str(self._trigger.get("idx")):
                self._config = config
        self._attribute = self._config.get("attribute")

    def origin(self, *, with_author: bool) -> Origin:
        old = self._old
        new = self._new
        if old.state == new.state != MASK and self._attribute is None:
            return self._attributes_only()
        name = self._entity_id
        if self._attribute is not None:
            name = f"{self._attribute} of {name}"
        words = f"{name} went from {self._shown(old)} to {self._shown(new)}"
        author = self._author(asks_logbook=with_author)
        if author == self._case.runnable.entity_id:
            author = "its own action, so it triggers itself"
        words += _by(author)
        if self._trigger.get("for"):
            words += ", and stayed so"
        if new.is_missing and not old.is_missing:
            reason = f"{self._entity_id} only dropped out"
            return Origin(words, reason, self._guard("to"), self._names_a_gap("to"))
        if old.is_missing and not new.is_missing:
            return self._after_gap(words)
        return Origin(words)

    def _shown(self, sample: Sample) -> str:
        if sample.is_missing:
            return sample.state or "absent"
        return self._case.shown(sample.value(self._attribute), self._attribute)

    def _author(self, *, asks_logbook: bool) -> str | None:
        logbook = self._case.logbook
        context = (self._trigger.get("to_state") or {}).get("context") or {}
        if asks_logbook and not context.get("user_id") and self._new.state is not None:
            return logbook.author(logbook.entry_at(self._entity_id, self._new.time))
        return logbook.user(context.get("user_id"), self._entity_id, self._new.time)

    def _names_a_gap(self, side: str) -> bool:
        """Whether the trigger, or any test after it, asks for a missing state."""
        if not MISSING.isdisjoint(map(str, as_list(self._config.get(side)))):
            return True
        later = [part_of(self._trace["config"], part) for part in ("conditions", "actions")]
        # A template that rules a gap out fires on each return all the same.
        if side == "to":
            later.append([self._config.get("value_template")])
        return bool(_GAP_WORDS.search(str(later)))

    def _attributes_only(self) -> Origin:
        old = self._old.attributes
        new = self._new.attributes
        names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
        changes = [self._attribute_change(name, old.get(name), new.get(name)) for name in names]
        words = (
            f"only attributes of {self._entity_id} changed ({some(changes, 3)}), and it stayed"
            f" {self._shown(self._new)}"
        )
        if self._trigger["platform"] != "state":
            return Origin(words)
        reason = "a state trigger with no `to` or `from` fires on every change of an attribute too"
        advice = "add an empty `to:` to the trigger"
        return Origin(words, reason, advice, "attr" in str(self._trace["config"]))

    def _attribute_change(self, name: str, old: Any, new: Any) -> str:
        return f"{name} from {self._case.shown(old, name)} to {self._case.shown(new, name)}"

    def _after_gap(self, words: str) -> Origin:
        before = self._case.past.last_valid(self._entity_id, self._new.time)
        if before is None or not self._was_so(before):
            return Origin(words)
        reason = (
            f"{self._entity_id} only came back from {self._old.state or 'being absent'}"
            f"{self._occasion()}; it was {self._shown(before)} before"
        )
        if self._config.keys() & {"above", "below"}:
            reason += ", and HA counts each return as a new crossing"
        return Origin(words, reason, self._guard("from"), self._names_a_gap("from"))

    def _guard(self, side: str) -> str:
        """How to keep a change from or to a missing state from running it."""
        if self._trigger["platform"] == "state":
            return f"add `not_{side}: [unavailable, unknown]` to the trigger"
        test = f"trigger.{side}_state.state not in ['unavailable', 'unknown']"
        return f"add the condition `{{{{ {test} }}}}`"

    def _was_so(self, before: Sample) -> bool:
        """Whether the trigger had nothing left to fire for when the entity dropped out."""
        case = self._case
        period = case.period(self._config) or 0
        # A countdown that the gap cut short rightly begins anew.
        held = case.past.between(self._entity_id, self._old.time - period, before.time)
        if not period:
            held = []
        return all(map(self._is_like_new, [before, *held]))

    def _is_like_new(self, sample: Sample) -> bool:
        value = sample.value(self._attribute)
        if self._config.keys() & {"above", "below"} and "value_template" not in self._config:
            return bool(within(self._config, value, self._case.view.value))
        return bool(value == self._new.value(self._attribute))

    def _occasion(self) -> str:
        if 0 <= self._new.time - self._case.view.started < _START_UP_SECONDS:
            before = self._case.past.last_valid(self._entity_id, self._new.time)
            if before and before.time < self._case.view.started:
                return " after HA restarted"
        if self._old.state is None or self._old.attributes.get("restored"):
            return " after a reload of its integration"
        return ""
