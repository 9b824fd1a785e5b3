"""Ask HA what a template reads, and what it gives while an entity is missing."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from handrail_engine.errors import RejectedError, TimedOutError
from handrail_engine.ha.api import Reply, batches
from handrail_engine.util.caches import when_idle
from handrail_engine.util.json import Json
from handrail_engine.util.masking import map_leaves
from handrail_engine.util.templates import is_template

from .shakes import ANY, MISSING, Shake, Value
from .view import View

# What a template gives when it raises an error.
FAILS: Any = object()
_READERS = r"states|is_state|is_state_attr|state_attr|state_translated|has_value"
_LITERAL_READ = re.compile(
    rf"""\b(?:{_READERS})\(\s*\\?['"]\w+\.\w+\\?['"]\s*[,)]|\bstates\.\w+\.\w+"""
)
_ANY_READ = re.compile(rf"(?:\b|\\[nt])(?:{_READERS}|expand|closest|distance|import|include)\b")
_DOMAIN_READ = re.compile(r"\bstates\.(\w+)\b(?!\.)")
_DOTTED_STATE = re.compile(r"\bstates\.(\w+\.\w+)\.state\b")
_MISSING_WORD = re.compile(r"""(?<=['"])(?:unavailable|unknown)(?=['"])""")
_OTHER_WORD = {"unavailable": "unknown", "unknown": "unavailable"}
_ID = re.compile(r"(?:(?<=\bstates\.)|(?<![\w.]))(?!states\.)([a-z_]+\.\w+)")
_PLAIN_READ = re.compile(
    r"""\b(?P<reader>states|has_value|is_state)\(\s*['"](?P<id>\w+\.\w+)['"]\s*"""
    r"""(?:,\s*(?P<wanted>['"][\w ]*['"]|\[(?:\s*['"][\w ]*['"],?)*\s*\])\s*)?\)"""
)
_QUOTED = re.compile(r"""['"]([\w ]*)['"]""")
_MAX_SCENARIOS = 32


@dataclass(frozen=True)
class Jinja:
    """A template with the variables that it is rendered with."""

    text: str
    variables: Mapping[str, Any] = field(default_factory=dict)
    # HA does not run it yet, so it may never end.
    is_new: bool = False

    @property
    def whole(self) -> str:
        """The text, after a definition of each variable that is a template itself."""
        lines = []
        for name, value in self.variables.items():
            if not is_template(value) or not str(name).isidentifier():
                continue
            if expression := re.fullmatch(r"\s*\{\{-?((?:(?!\{\{).)*?)-?\}\}\s*", value, re.DOTALL):
                lines.append(f"{{% set {name} = {expression[1]} %}}")
            else:
                lines.append(f"{{% set {name} %}}{value.strip()}{{% endset %}}")
        return "".join([*lines, self.text])

    @property
    def computes_ids(self) -> bool:
        """Whether it may read entities that it does not name."""
        return may_compute_ids(self.whole)

    def with_ids(self, new_ids: Mapping[str, str]) -> "Jinja":
        """The same template about other entities."""

        def replace(value: Any) -> Any:
            if not isinstance(value, str):
                return value
            plain = _DOTTED_STATE.sub(r"states('\1')", value)
            return _ID.sub(lambda match: new_ids.get(match[1], match[1]), plain)

        return Jinja(replace(self.text), map_leaves(dict(self.variables), replace), self.is_new)


@dataclass
class Reads:
    """The states that something follows."""

    entities: set[str] = field(default_factory=set)
    domains: set[str] = field(default_factory=set)
    everything: bool = False

    def add(self, other: "Reads") -> None:
        """Follow those too."""
        self.entities |= other.entities
        self.domains |= other.domains
        self.everything |= other.everything

    @property
    def is_broad(self) -> bool:
        """Whether HA limits how often it renders such a template."""
        return self.everything or bool(self.domains)

    def among(self, entity_ids: Iterable[str]) -> set[str]:
        """Those of some entities that it follows."""
        if not self.is_broad:
            return self.entities.intersection(entity_ids)
        followed = set()
        for entity_id in entity_ids:
            if (
                self.everything
                or entity_id in self.entities
                or entity_id.partition(".")[0] in self.domains
            ):
                followed.add(entity_id)
        return followed


@lru_cache(maxsize=65536)
def may_compute_ids(text: str) -> bool:
    """Whether some text has Jinja that reads states other than by a literal id."""
    return bool(_ANY_READ.search(_LITERAL_READ.sub("", text)))


def reads_of(view: View, templates: Sequence[Jinja]) -> list[Reads]:
    """What each template follows: the entities that it names, and those that HA listens to."""
    all_reads = []
    computing = []
    for jinja in templates:
        reads = Reads(view.named_in([jinja.text, jinja.variables]))
        all_reads.append(reads)
        if jinja.computes_ids:
            computing.append((jinja, reads))
    events = first_results(view, [jinja for jinja, _ in computing])
    for (jinja, reads), event in zip(computing, events, strict=True):
        if event is None:
            reads.domains.update(_DOMAIN_READ.findall(jinja.whole))
        else:
            heard = event["listeners"]
            reads.add(Reads(set(heard["entities"]), set(heard["domains"]), heard["all"]))
    return all_reads


def render_all(view: View, templates: Sequence[Jinja]) -> list[Any]:
    """What each template gives now, or FAILS."""
    events = first_results(view, templates)
    return [_result_of(event) for event in events]


def _result_of(event: Json | None) -> Any:
    return FAILS if event is None else event["result"]


def first_results(view: View, templates: Sequence[Jinja]) -> list[Json | None]:
    """The first event of each template, with its result and listeners; None if it fails."""
    keys = []
    due = {}
    for jinja in templates:
        key = repr(jinja)
        keys.append(key)
        if key not in view.rendered:
            due[key] = jinja
    for batch in batches(list(due.items()), 100):
        replies = {key: _start(view, jinja) for key, jinja in batch}
        for key, reply in replies.items():
            view.rendered[key] = _first_result(reply)
    return [view.rendered[key] for key in keys]


def _start(view: View, jinja: Jinja) -> Reply:
    variables = dict(jinja.variables)
    if jinja.is_new or not view.edits_known:
        return view.ha.start_render(jinja.whole, variables, strict=False)
    # A time limit makes HA render it once more, in a thread of its own.
    return view.ha.subscribe(
        "render_template", template=jinja.whole, variables=variables, report_errors=True
    )


def _first_result(reply: Reply) -> Json | None:
    with closing(reply):
        try:
            while True:
                event: Json = reply.event()
                if "result" in event:
                    return event
                if event.get("level") != "WARNING":
                    return None
        except (RejectedError, TimedOutError):
            return None


def scenarios(inputs: Mapping[str, Shake]) -> tuple[list[dict[str, Value]], bool]:
    """Values that some inputs may have together, and whether those are all the combinations."""
    choices = {entity_id: shake.values for entity_id, shake in inputs.items()}
    if any(ANY in values for values in choices.values()):
        return [dict.fromkeys(inputs, ANY)], True
    if math.prod(map(len, choices.values())) > _MAX_SCENARIOS:
        return _sample_scenarios(inputs), False
    return _every_scenario(choices), True


def _every_scenario(choices: dict[str, list[Value]]) -> list[dict[str, Value]]:
    combinations = itertools.product(*choices.values())
    return [dict(zip(choices, values, strict=True)) for values in combinations]


def _sample_scenarios(inputs: Mapping[str, Shake]) -> list[dict[str, Value]]:
    """All inputs missing, all showing a false value, and then one value of one input at a time."""
    missing = {}
    false = {}
    alone = []
    for entity_id, shake in inputs.items():
        missing[entity_id] = min(shake.passing & MISSING, key=str, default=shake.before)
        false[entity_id] = min(shake.passing - MISSING, key=str, default=missing[entity_id])
        alone += [{entity_id: value} for value in shake.values]
    return [missing, false, *alone[: 2 * _MAX_SCENARIOS]]


def supposing(view: View, jinja: Jinja, values: Mapping[str, Value]) -> Jinja | None:
    """A template that gives now what this one would give if entities had other values.

    None if that cannot be arranged, as it does not read them in a plain way.
    """
    values = {
        entity_id: value for entity_id, value in values.items() if value != view.value(entity_id)
    }
    if ANY in values.values():
        return None

    def literal(match: re.Match[str]) -> str:
        if match["id"] not in values or (match["reader"] == "is_state") != bool(match["wanted"]):
            return match[0]
        value = values[match["id"]]
        if match["reader"] == "has_value":
            return str(value not in MISSING)
        if match["reader"] == "states":
            return repr(value or "unknown")
        return str(value in _QUOTED.findall(match["wanted"]))

    named = view.named_in([jinja.text, jinja.variables])
    if jinja.computes_ids and not named >= values.keys():
        return None
    plain = Jinja(_PLAIN_READ.sub(literal, jinja.with_ids({}).text), jinja.variables, jinja.is_new)
    if not view.named_in([plain.text, plain.variables]) & values.keys():
        return plain
    # Otherwise only a missing state can be imitated, by an entity that does not exist.
    if _reads_state_objects(plain, values) or not set(values.values()) <= MISSING:
        return None
    return _with_missing(jinja, values)


def _reads_state_objects(jinja: Jinja, entity_ids: Iterable[str]) -> bool:
    text = jinja.whole
    return any(f"states.{name}" in text or f"states['{name}" in text for name in entity_ids)


def _with_missing(jinja: Jinja, values: Mapping[str, Value]) -> Jinja:
    """A template that reads an entity that does not exist in place of each of these."""
    stand_ins = {name: f"{name.partition('.')[0]}.handrail_missing" for name in values}
    absent = jinja.with_ids(stand_ins)
    if "unavailable" not in values.values():
        return absent
    # That one reads as `unknown`, so the two words change places.
    text = _MISSING_WORD.sub(lambda word: _OTHER_WORD[word[0]], absent.text)
    return Jinja(text, absent.variables, jinja.is_new)


def render_supposing(view: View, jinja: Jinja, cases: Sequence[Mapping[str, Value]]) -> list[Any]:
    """What a template gives in each case: its result, FAILS, or ANY if that cannot be told."""
    versions = [supposing(view, jinja, case) for case in cases]
    rendered = iter(render_all(view, list(filter(None, versions))))
    results = []
    for version in versions:
        if version:
            results.append(next(rendered))
        else:
            results.append(ANY)
    return results


def is_true(result: Any) -> bool:
    """A template's result as HA takes it for a condition."""
    if isinstance(result, str):
        return result.strip().lower() in ("1", "true", "yes", "on", "enable")
    return isinstance(result, int | float) and result != 0


when_idle(may_compute_ids.cache_clear)
