"""What a template's text alone shows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from handrail_engine.checks.finding import Finding
from handrail_engine.checks.states import Wish
from handrail_engine.ha.entities import is_entity_id
from handrail_engine.references.jinja import ENVIRONMENT
from handrail_engine.util.caches import when_idle

from .kinds import Expressions, Kind, dotted, function_of, text_of
from .outputs import Result, results
from .ranges import range_findings
from .slips import slips

# Jinja defines these inside a loop or a macro.
_IMPLICIT = ("loop", "caller", "varargs", "kwargs")
_READERS = ("states", "is_state", "state_attr", "is_state_attr", "has_value")
_TRIGGER_STATES = (["trigger", "to_state", "state"], ["trigger", "from_state", "state"])
_TRUTH_TESTS = (nodes.If, nodes.CondExpr)


@dataclass
class Reading:
    """It is shared through the cache: never modify it."""

    syntax_error: str | None = None
    # The names that it reads and does not set, and those of them that it calls.
    names: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    own_names: set[str] = field(default_factory=lambda: set(_IMPLICIT))
    # Names, and fields such as `trigger.event`, that it expects may be undefined.
    guarded: set[str] = field(default_factory=set)
    filters: set[str] = field(default_factory=set)
    tests: set[str] = field(default_factory=set)
    # Each file that it imports from, and the names that it takes.
    imports: dict[str, list[str]] = field(default_factory=dict)
    # The texts that it spells out, which filters such as `map` take for names.
    texts: set[str] = field(default_factory=set)
    trigger_fields: set[str] = field(default_factory=set)
    trigger_ids: list[list[Any]] = field(default_factory=list)
    # The values that it compares the triggering entity's state with.
    trigger_states: list[list[Any]] = field(default_factory=list)
    wishes: list[Wish] = field(default_factory=list)
    attributes: list[tuple[str, str]] = field(default_factory=list)
    # The entities whose state it makes a number of, and those that it orders as text.
    converted: list[str] = field(default_factory=list)
    ordered: list[tuple[str, str]] = field(default_factory=list)
    # The pairs of states that it puts together with `+`.
    joined: list[tuple[str, str]] = field(default_factory=list)
    # The pairs of states that it adds or subtracts as numbers, and those that it cuts with `int`
    # before it multiplies them.
    summed: list[tuple[str, str]] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)
    # Whether the whole of it is true for one minute at a time.
    is_momentary: bool = False
    results: list[Result] = field(default_factory=list)
    mistakes: list[Finding] = field(default_factory=list)

    @cached_property
    def compared_with_text(self) -> set[str]:
        """The entities whose state it compares with a text."""
        entity_ids = set()
        for wish in self.wishes:
            if not wish.attribute and any(isinstance(value, str) for value in wish.values):
                entity_ids.add(wish.entity_id)
        return entity_ids


_BLANK = Reading()


def _slimmed(reading: Reading) -> Reading:
    """Most fields of most readings stay as they began, and one object can stand for them all."""
    for name, blank in vars(_BLANK).items():
        if getattr(reading, name) == blank:
            setattr(reading, name, blank)
    return reading


@lru_cache(maxsize=16384)
def read(text: str) -> Reading:
    """Of a text that is not Jinja, the reading is empty but for its `syntax_error`."""
    try:
        return _slimmed(_Reader(ENVIRONMENT.parse(text)).reading)
    except TemplateSyntaxError as error:
        return Reading(syntax_error=error.message)
    except RecursionError:
        return Reading(syntax_error="it is nested too deeply")


def _constants(node: nodes.Node) -> list[Any]:
    """The value that a node spells out, or each in a list of them; none if any is computed."""
    items = node.items if isinstance(node, nodes.List | nodes.Tuple) else [node]
    values = [item.value for item in items if isinstance(item, nodes.Const)]
    if len(values) < len(items):
        return []
    return values


class _Reader:
    def __init__(self, template: nodes.Template) -> None:
        everything = list(template.find_all(nodes.Node))
        self.expressions = Expressions(everything)
        reading = self.reading = Reading()
        for node in everything:
            self._note_names(node)
            self._note_use(node)
            reading.mistakes += self.expressions.mistakes(node)
            reading.mistakes += range_findings(node, self.expressions)
            reading.mistakes += slips(node, self.expressions)
            reading.mistakes += self._always_true(node)
        reading.names -= reading.own_names
        reading.results = results(template.body, self.expressions)
        reading.is_momentary = _is_momentary(everything)
        reading.mistakes += _lost_in_loops(template.body)

    def _note_names(self, node: nodes.Node) -> None:
        reading = self.reading
        if isinstance(node, nodes.Name):
            names = reading.names if node.ctx == "load" else reading.own_names
            names.add(node.name)
        elif isinstance(node, nodes.Macro):
            reading.own_names.add(node.name)
        elif isinstance(node, nodes.Import | nodes.FromImport | nodes.Include):
            self._note_import(node)
        elif isinstance(node, nodes.Filter | nodes.Test):
            names = reading.filters if isinstance(node, nodes.Filter) else reading.tests
            names.add(node.name)
            if node.node and node.name in ("default", "d", "defined", "undefined", "is_defined"):
                parts = dotted(node.node)
                reading.guarded |= {".".join(parts[:1]), ".".join(parts[:2])}
        elif (text := text_of(node)) is not None:
            reading.texts.add(text)

    def _note_import(self, node: nodes.Import | nodes.FromImport | nodes.Include) -> None:
        taken = self.reading.imports.setdefault(text_of(node.template) or "", [])
        if isinstance(node, nodes.Import):
            self.reading.own_names.add(node.target)
        elif isinstance(node, nodes.FromImport):
            for name in node.names:
                original, alias = name if isinstance(name, tuple) else (name, name)
                taken.append(original)
                self.reading.own_names.add(alias)

    def _note_use(self, node: nodes.Node) -> None:
        if isinstance(node, nodes.Call):
            self._note_call(node)
        elif isinstance(node, nodes.Compare) and len(node.ops) == 1:
            self._note_comparison(node.expr, node.ops[0].op, node.ops[0].expr)
        elif isinstance(node, nodes.Filter) and node.node and node.name in ("float", "int"):
            self._note_conversion(node.node)
        elif isinstance(node, nodes.Getattr) and dotted(node.node) == ["trigger"]:
            self.reading.trigger_fields.add(node.attr)
        elif isinstance(node, nodes.Filter) and node.name in ("min", "max"):
            if isinstance(node.node, nodes.List) and node.node.items[1:]:
                self.reading.ordered += self._two_states(*node.node.items[:2])
        elif isinstance(node, nodes.Add | nodes.Sub | nodes.Mul):
            self._note_arithmetic(node)

    def _note_arithmetic(self, node: nodes.BinExpr) -> None:
        left = self._before_filter(node.left, "float", "int")
        right = self._before_filter(node.right, "float", "int")
        if isinstance(node, nodes.Mul):
            whole = self._before_filter(node.left, "int")
            source = self.expressions.source(whole) if whole else None
            if source and source[1] is None:
                self.reading.cut.append(source[0])
        elif left and right:
            self.reading.summed += self._two_states(left, right)
        elif isinstance(node, nodes.Add):
            self.reading.joined += self._two_states(node.left, node.right)

    def _before_filter(self, node: nodes.Node, *names: str) -> nodes.Node | None:
        node = self.expressions.resolved(node)
        return node.node if isinstance(node, nodes.Filter) and node.name in names else None

    def _two_states(self, left: nodes.Node, right: nodes.Node) -> Iterator[tuple[str, str]]:
        first = self.expressions.source(left)
        second = self.expressions.source(right)
        if first and second and first[1] is None and second[1] is None:
            yield first[0], second[0]

    def _note_conversion(self, node: nodes.Node) -> None:
        source = self.expressions.source(node)
        if source and source[1] is None:
            self.reading.converted.append(source[0])

    def _note_call(self, node: nodes.Call) -> None:
        name = function_of(node)
        self.reading.called.add(name)
        if not node.args:
            return
        if name in ("float", "int"):
            self._note_conversion(node.args[0])
        entity_id = text_of(self.expressions.resolved(node.args[0]))
        if name not in _READERS or entity_id is None:
            return
        if not is_entity_id(entity_id.lower()):
            self.reading.mistakes += _no_entity_id(name, entity_id)
            return
        attribute = text_of(node.args[1]) if node.args[1:] else None
        if name == "is_state" and len(node.args) == 2:
            self.reading.wishes.append(Wish(entity_id, None, _constants(node.args[1])))
        elif name in ("state_attr", "is_state_attr") and attribute:
            self.reading.attributes.append((entity_id, attribute))
            if len(node.args) == 3 and isinstance(node.args[2], nodes.Const):
                self.reading.wishes.append(Wish(entity_id, attribute, [node.args[2].value]))

    def _note_comparison(self, left: nodes.Node, operator: str, right: nodes.Node) -> None:
        source = self.expressions.source(left)
        is_list = isinstance(right, nodes.List | nodes.Tuple)
        if operator in ("in", "notin") if is_list else operator in ("eq", "ne"):
            if source:
                self.reading.wishes.append(Wish(*source, _constants(right)))
            elif dotted(left) in _TRIGGER_STATES:
                self.reading.trigger_states.append(_constants(right))
            elif dotted(left) == ["trigger", "id"] and operator in ("eq", "in"):
                self.reading.trigger_ids.append(_constants(right))
        elif operator in ("gt", "gteq", "lt", "lteq"):
            self.reading.ordered += self._two_states(left, right)

    def _always_true(self, node: nodes.Node) -> Iterator[Finding]:
        if isinstance(node, nodes.Or) and text_of(node.right) and self._is_state_test(node.left):
            word = text_of(node.right) or ""
            message = f"`or '{word}'` compares nothing, so it is always true; use `in [...]`"
            yield Finding("always_true", message, value=word)
        if not isinstance(node, _TRUTH_TESTS) or not isinstance(node.test, nodes.Call):
            return
        source = self.expressions.source(node.test)
        if source and source[1] is None and not source[0].startswith(("input_text.", "sensor.")):
            message = f"`if states('{source[0]}')` is always true, as 'off' is a text too"
            yield Finding("always_true", f"{message}; use is_state", about=source[0])

    def _is_state_test(self, node: nodes.Node) -> bool:
        return isinstance(node, nodes.Compare) and self.expressions.kind(node.expr) is Kind.STATE


def _no_entity_id(function: str, text: str) -> Iterator[Finding]:
    # An empty id is how a template says that it has no entity.
    if text.lower() in ("", "none"):
        return
    message = f"{function}() is given '{text}', which is no entity id"
    if "{{" in text:
        message += ": `{{ }}` does nothing inside a template; join the parts with ~"
    yield Finding("not_an_entity_id", message, certain=True, value=text)


def _set_in(statements: Iterable[nodes.Node]) -> set[str]:
    names = set()
    for statement in statements:
        if isinstance(statement, nodes.Assign) and isinstance(statement.target, nodes.Name):
            names.add(statement.target.name)
    return names


def _read_in(statements: Iterable[nodes.Node]) -> set[str]:
    """The names that some statements read, and do not set themselves."""
    names: dict[str, set[str]] = defaultdict(set)
    for statement in statements:
        for name in statement.find_all(nodes.Name):
            names[name.ctx].add(name.name)
    return names["load"] - names["store"] - names["param"]


def _lost_in_loops(body: list[nodes.Node]) -> Iterator[Finding]:
    """Jinja forgets, at the end of each round of a loop, what was set in it."""
    for index, loop in enumerate(body):
        if not isinstance(loop, nodes.For):
            continue
        for name in sorted(_set_in(loop.find_all(nodes.Assign)) & _read_in(body[index + 1 :])):
            message = f"a template sets '{name}' in a loop and reads it afterwards, but Jinja"
            message += " forgets what a loop sets; use namespace()"
            yield Finding("lost_in_loop", message, value=name)


def _is_momentary(everything: list[nodes.Node]) -> bool:
    """Whether it asks for one minute of the clock, with no other way to be true."""
    if any(isinstance(node, (nodes.Or, nodes.Not, *_TRUTH_TESTS)) for node in everything):
        return False
    for node in everything:
        if isinstance(node, nodes.Compare) and node.ops[0].op == "eq" and _is_minute(node.expr):
            return True
    return False


def _is_minute(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Mod):
        return _is_minute(node.left)
    if isinstance(node, nodes.Getattr):
        return node.attr == "minute" and function_of(node.node) == "now"
    if not isinstance(node, nodes.Call) or not node.args:
        return False
    if isinstance(node.node, nodes.Getattr) and function_of(node.node.node) == "now":
        return "%M" in (text_of(node.args[0]) or "")
    return function_of(node) == "states" and text_of(node.args[0]) == "sensor.time"


when_idle(read.cache_clear)
