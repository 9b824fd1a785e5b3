"""Why an automation or script did not call an action in the twin."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from handrail_engine.diagnosis.causes import entity_ids, label, plain_error
from handrail_engine.home.traces import locate
from handrail_engine.protocol.twin import HomeCopy
from handrail_engine.util.json import Json, encode, readable
from handrail_engine.util.syntax import part_of
from handrail_twin.messages import JobResult, PlayResult, Run

_SHOWN = 3
# A template, script, scene, blueprint or a secret in data may give any value.
_INDIRECT = re.compile(r'\{[{%]|script\.|scene|use_blueprint|"data[_a-z]*":.*secret_')
_WORDS = re.compile(r"[A-Za-z][A-Za-z0-9 _.,!?]*")
# As in `'sensor.limit_' ~ room` and `sensor.limit_{{ room }}`; and `states.sensor | ...`.
_ID_START = re.compile(r"""\b([a-z_]+\.[a-z0-9_]*)(?:\\?['"] *[~+]|\{|%s)""")
_WHOLE_DOMAIN = re.compile(r"\bstates\.([a-z_]+)\b(?!\.)")
_DROPPED = ("failed_single", "failed_max_runs")


class Runnables:
    """The automations and scripts of a home's copy, by `automation.ID` or `script.KEY`."""

    def __init__(self, copy: HomeCopy) -> None:
        self._copy = copy
        # What the real home offers, if that is known.
        self.offered_actions = copy["home"]["actions"]

    @cached_property
    def configs(self) -> dict[str, Json]:
        """Each as it is written."""
        config = self._copy["home"]["config"]
        configs: dict[str, Json] = {}
        for automation in config["automation"][0]:
            if isinstance(automation, dict):
                configs.setdefault(f"automation.{automation['id']}", automation)
        for section in config.get("script", ()):
            for key, script in section.items() if isinstance(section, dict) else ():
                configs[f"script.{key}"] = script if isinstance(script, dict) else {}
        return configs

    @cached_property
    def _texts(self) -> dict[str, str]:
        texts = {}
        for ref, config in self.configs.items():
            texts[ref] = encode(config)
            if isinstance(use := config.get("use_blueprint"), dict):
                path = f"blueprints/{ref.partition('.')[0]}/{use.get('path')}"
                texts[ref] += self._copy["home"]["files"].get(path, "")
        return texts

    def calling(self, wanted: Json) -> list[str]:
        """Those whose text names an action, and those that name such a script."""
        refs = [ref for ref, text in self._texts.items() if wanted["action"] in text]
        targets = entity_ids(wanted)
        if targets and (narrowed := [ref for ref in refs if targets[0] in self._texts[ref]]):
            refs = narrowed
        for ref in refs:  # it grows, by the callers of the scripts in it
            if ref.startswith("script."):
                refs += self._callers(ref, refs)
        return refs

    def may_do(self, ref: str, word: str) -> bool:
        """Whether a word stands in its text, or in that of a script that it calls."""
        return ref in self.calling({"action": word})

    def _callers(self, script: str, known: list[str]) -> list[str]:
        return [r for r, text in self._texts.items() if f'{script}"' in text and r not in known]

    def stand_ins(self, ref: str) -> str | None:
        """A sentence on the secrets that may decide what it does, if there are any."""
        origin = self._copy["origins"].get(ref)
        if origin is None or "stand_ins" not in origin:
            return None
        tags = ", ".join(origin["stand_ins"])
        return f"{self.title(ref)} depends on {tags}: give a value for it under `secrets:`"

    def may_fire_unseen(self, ref: str) -> bool:
        """Whether the real value of a secret may trigger it at another time than the twin does."""
        origin = self._copy["origins"].get(ref)
        return bool(origin and origin.get("has_stand_in_trigger"))

    def is_off_at_home(self, ref: str) -> bool:
        """Whether it is turned off in the running home."""
        origin = self._copy["origins"].get(ref)
        return bool(origin and origin.get("is_off"))

    def may_give(self, ref: str, wanted: Json) -> bool:
        """False if all of its data is written out, and lacks a text that is wanted."""
        text = self._texts[ref].lower()
        if _INDIRECT.search(text):
            return True
        for key, value in wanted.items():
            is_words = isinstance(value, str) and _WORDS.fullmatch(value)
            if is_words and not key.endswith("_id") and value.lower() not in text:
                return False
        return True

    def using(self, entity_id: str) -> list[str]:
        """Those whose text names an entity."""
        pattern = re.compile(rf"\b{re.escape(entity_id)}\b")
        return [ref for ref, text in self._texts.items() if pattern.search(text)]

    def building(self, entity_id: str) -> list[str]:
        """Those whose Jinja may put an entity's id together, or go through its whole domain."""
        return [ref for ref, starts in self._id_starts.items() if entity_id.startswith(starts)]

    @cached_property
    def _id_starts(self) -> dict[str, tuple[str, ...]]:
        starts = {}
        for ref, text in self._texts.items():
            domains = [f"{domain}." for domain in _WHOLE_DOMAIN.findall(text)]
            starts[ref] = (*_ID_START.findall(text), *domains)
        return starts

    def mentions(self, name: str) -> bool:
        """Whether a name stands anywhere in the config, its blueprints or its registries."""
        return re.search(rf"{re.escape(name)}\b", self._whole_text) is not None

    @cached_property
    def _whole_text(self) -> str:
        return encode(self._copy["home"])

    def waits_on(self, ref: str, entity_ids: set[str]) -> bool:
        """Whether its triggers, or its blueprint's inputs, name one of some entities."""
        config = self.configs[ref]
        text = encode([part_of(config, "triggers"), config.get("use_blueprint")])
        return any(entity_id in text for entity_id in entity_ids)

    def title(self, ref: str) -> str:
        """Its name and place."""
        origin = self._copy["origins"].get(ref)
        if origin is None:
            return ref
        kind, _, key = ref.partition(".")
        return f"{kind} {origin['name'] or key} ({origin['file']}:{origin['line']})"


def not_loaded(play: PlayResult) -> dict[str, str]:
    """Core's reason for each automation or script that it rejected."""
    reasons = {}
    for issue in play["issues"]:
        values = issue["placeholders"]
        if str(issue["key"]).startswith("validation_failed") and "edit" in values:
            key = values["edit"].partition("/edit/")[2]
            reasons[f"{issue['domain']}.{key}"] = plain_error(values["error"])
    return reasons


def ref_of(run: Run) -> str:
    """What ran."""
    return f"{run['domain']}.{run['key']}"


def load_failures(result: JobResult) -> list[str]:
    """The faults that kept a whole domain from loading."""
    return [line["message"] for line in result["log"] if line["logger"] == "homeassistant.setup"]


def why_not(
    runnables: Runnables, play: PlayResult, wanted: Json, moves: range, touched: set[str]
) -> list[str]:
    """What became, during some moves, of each automation or script that could call an action.

    Those that wait on an entity in `touched` come first.
    """
    refs = runnables.calling(wanted)
    if not refs:
        return [f"No automation or script names {wanted['action']}."]
    refs.sort(key=lambda ref: not runnables.waits_on(ref, touched))
    turned_off = _turned_off(play, moves[-1])
    rejected = not_loaded(play)
    newest = {ref_of(run): run for run in play["runs"] if run["move"] <= moves[-1]}
    acted = []
    idle = []
    for ref in refs:
        title = runnables.title(ref)
        run = newest.get(ref)
        if ref in rejected:
            acted.append(f"{title} does not load: {rejected[ref]}")
        elif run and (run["move"] in moves or run["result"] is None):
            acted.append(f"{title} {how_it_ended(run, 'ran to its end without that call')}")
        elif ref in turned_off:
            idle.append(f"{title} is turned off")
        elif ref.startswith("automation."):
            idle.append(f"{title} was not triggered{_waits_for(runnables.configs[ref])}")
    return [*acted, *idle][:_SHOWN]


def _turned_off(play: PlayResult, move: int) -> set[str]:
    states = next(look["states"] for look in play["looks"] if look["move"] == move)
    off = [state for state in states.values() if state["state"] == "off"]
    return {f"automation.{state['attributes'].get('id')}" for state in off}


def run_error(run: Run) -> str | None:
    """The error that ended a run, or that made one of its conditions false."""
    of_steps = [elements[-1].get("error") for elements in run["trace"]["trace"].values()]
    for error in (run["error"], *of_steps):
        if error:
            return plain_error(str(error))
    return None


def _waits_for(config: Json) -> str:
    triggers = [label(trigger) for trigger in part_of(config, "triggers")[:_SHOWN]]
    return f"; it waits for {' or '.join(triggers)}" if triggers else ""


def how_it_ended(run: Run, if_whole: str) -> str:
    """What became of a run that has its trace. `if_whole` is said if nothing held it back."""
    trace = run["trace"]
    if run["error"]:
        return f"failed at {run['last_step']}: {plain_error(run['error'])}"
    if run["result"] in _DROPPED:
        return "was dropped, as it was running already"
    if run["result"] is None:
        return f"was still at {run['last_step']}: {_step_text(trace, run['last_step'])}"
    refusals = list(_false_conditions(trace))
    if run["result"] == "finished" and not refusals:
        return if_whole
    if not refusals:
        return f"was {run['result']} at {run['last_step']}"
    verb = "ran, but passed over a branch" if run["result"] == "finished" else "was stopped"
    return f"{verb}: {'; '.join(refusals[:_SHOWN])}"


def _step_text(trace: Json, path: str | None) -> str:
    return readable(locate(trace["config"], path or "")[0])[:100]


def _false_conditions(trace: Json) -> Iterator[str]:
    """The innermost conditions that did not hold, each with the value that it met."""
    failed = {}
    for path, elements in trace["trace"].items():
        result = elements[-1].get("result") or {}
        if result.get("result") is False or "error" in elements[-1]:
            failed[path] = elements[-1]
    for path, element in failed.items():
        if not any(other.startswith(f"{path}/") for other in failed):
            condition = locate(trace["config"], path.partition("/entity_id/")[0])[0]
            yield f"the condition {_condition_text(condition)} was false{_met(element)}"


def _condition_text(condition: Any) -> str:
    if isinstance(condition, dict) and "value_template" in condition:
        condition = condition["value_template"]
    return " ".join(condition.split())[:100] if isinstance(condition, str) else label(condition)


def _met(element: Json) -> str:
    if "error" in element:
        return f" ({plain_error(str(element['error']))})"
    result = element["result"]
    return f" (it was {result['state']})" if "state" in result else ""
