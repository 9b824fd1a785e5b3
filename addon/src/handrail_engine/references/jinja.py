"""The references in a template, read from its parse tree."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import TokenStream
from jinja2.parser import Parser

from handrail_engine.util.caches import when_idle

from .mention import ENTITY_ID, Kind, Mention, listed

Wanted = Literal["entity", "action"] | None

ENVIRONMENT = Environment(  # noqa: S701 - it only parses
    extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"], keep_trailing_newline=True
)
# Functions, filters and tests whose first argument is an entity id.
_READERS = frozenset(
    {"states", "is_state", "state_attr", "is_state_attr", "has_value", "expand", "entity_name"}
    | {"state_translated", "state_attr_translated", "is_hidden_entity", "config_entry_id"}
)
# Their text arguments are patterns or attribute paths, however much they look like ids.
_MATCHERS = frozenset(
    {"startswith", "endswith", "match", "search", "replace", "split", "format", "contains"}
    | {"regex_match", "regex_search", "regex_replace", "regex_findall", "regex_findall_index"}
    | {"removeprefix", "removesuffix", "find", "sort", "groupby", "map", "sum", "unique"}
)
_SELECTORS = frozenset({"select", "reject", "selectattr", "rejectattr"})
_DOMAIN_START = re.compile(r"[a-z_]+\.(?:[a-z0-9_]|%s|\{\w*\})*")
_SHOWN = 80


@lru_cache(maxsize=65536)
def in_template(text: str, wanted: Wanted = None) -> tuple[Mention, ...] | None:
    """A template's mentions, or None if it is not Jinja. `wanted` is what its output names."""
    # The lexer would shorten CRLF, and so shift every offset.
    reader = _Reader(text.replace("\r", " "), wanted)
    try:
        reader.visit(_parse(reader.text), None)
    except (TemplateSyntaxError, RecursionError):
        return None
    return tuple(sorted(set(reader.found), key=lambda mention: mention.start))


def _parse(text: str) -> nodes.Template:
    """Jinja's nodes have no column, so each token is given its offset in place of its line."""

    def placed() -> Iterator[tuple[int, str, str]]:
        at = 0
        for _, kind, value in ENVIRONMENT.lexer.tokeniter(text, None):
            at = text.index(value, at)
            yield at, kind, value
            at += len(value)

    parser = Parser(ENVIRONMENT, "")
    parser.stream = TokenStream(ENVIRONMENT.lexer.wrap(placed()), None, None)
    return parser.parse()


def _text(node: nodes.Node) -> str | None:
    if isinstance(node, nodes.Const) and isinstance(node.value, str):
        return node.value
    return None


def _is_states(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Name) and node.name == "states"


def _without_texts(arguments: list[nodes.Node]) -> list[nodes.Node]:
    return [argument for argument in arguments if _text(argument) is None]


def _callee(node: nodes.Call | nodes.Filter | nodes.Test) -> tuple[str, list[nodes.Node]]:
    """The name of a function, filter or test, and what it is applied to, if anything."""
    if not isinstance(node, nodes.Call):
        return node.name, [node.node] if node.node else []
    if isinstance(node.node, nodes.Getattr):
        # A method is not Home Assistant's function of the same name.
        method = node.node.attr
        return method if method in _MATCHERS else "", [node.node.node]
    name = getattr(node.node, "name", None) or getattr(node.node, "attr", "")
    return str(name), [node.node]


class _Reader:
    def __init__(self, text: str, wanted: Wanted) -> None:
        self.text = text
        self.wanted = wanted
        self.found: list[Mention] = []

    def visit(self, node: nodes.Node, wanted: Wanted) -> None:
        """Collect under a node whose value is used as `wanted`."""
        if isinstance(node, nodes.Const):
            self._literal(node, wanted)
        elif isinstance(node, nodes.List | nodes.Tuple):
            for item in node.items:
                self.visit(item, wanted)
        elif isinstance(node, nodes.CondExpr):
            self.visit(node.test, None)
            for branch in filter(None, (node.expr1, node.expr2)):
                self.visit(branch, wanted)
        elif isinstance(node, nodes.Output):
            self._output(node)
        elif not self._states_path(node):
            if wanted:
                self._computed(node.lineno)
            self._inside(node)

    def _inside(self, node: nodes.Node) -> None:
        if isinstance(node, nodes.Call | nodes.Filter | nodes.Test):
            self._call(node)
        elif isinstance(node, nodes.Concat | nodes.Add | nodes.Mod):
            self._fragments(list(node.iter_child_nodes()))
        else:
            for child in node.iter_child_nodes():
                self.visit(child, None)

    def _literal(self, node: nodes.Const, wanted: Wanted) -> None:
        value = _text(node)
        at = node.lineno + 1
        if value is None or "." not in value:
            return
        if self.text.startswith(value, at):
            found = listed(value, at, wanted or "entity", sure=bool(wanted))
            self.found += (mention._replace(form="jinja") for mention in found)
        elif ENTITY_ID.fullmatch(value):  # written with escapes, or in pieces
            self._computed(at)

    def _fragments(self, parts: list[nodes.Node]) -> None:
        for part in parts:
            if (value := _text(part)) is None:
                self.visit(part, None)
            elif _DOMAIN_START.fullmatch(value):
                self._computed(part.lineno)

    def _call(self, node: nodes.Call | nodes.Filter | nodes.Test) -> None:
        arguments: list[nodes.Node] = [*node.args, *(pair.value for pair in node.kwargs)]
        arguments += filter(None, (node.dyn_args, node.dyn_kwargs))
        name, subject = _callee(node)
        if name in _READERS:
            if not isinstance(node, nodes.Call):
                arguments = subject + arguments
            count = len(arguments) if name == "expand" else 1
            for argument in arguments[:count]:
                self.visit(argument, "entity")
            rest = _without_texts(arguments[count:])
        elif name == "format":
            self._fragments(subject)
            rest = arguments
        elif name in _MATCHERS or (name in _SELECTORS and _MATCHERS & set(map(_text, arguments))):
            rest = subject + _without_texts(arguments)
        elif name in ("selectattr", "rejectattr"):
            # The first argument is an attribute's path.
            rest = subject + arguments[1:]
        else:
            rest = subject + arguments
        for child in rest:
            self.visit(child, None)

    def _step(self, node: nodes.Getattr | nodes.Getitem) -> tuple[str, int] | None:
        """The name in `.name` or `['name']`, and where it starts."""
        if isinstance(node, nodes.Getattr):
            return node.attr, self.text.index(node.attr, node.lineno)
        name = _text(node.arg)
        if name is None or not self.text.startswith(name, node.arg.lineno + 1):
            self._computed(node.lineno)
            self.visit(node.arg, None)
            return None
        return name, node.arg.lineno + 1

    def _states_path(self, node: nodes.Node) -> bool:
        """Read `states.light.porch` in any of its spellings."""
        if not isinstance(node, nodes.Getattr | nodes.Getitem):
            return False
        inner = node.node
        if _is_states(inner):
            if isinstance(node, nodes.Getitem):
                self.visit(node.arg, "entity")
            return True
        if not (isinstance(inner, nodes.Getattr | nodes.Getitem) and _is_states(inner.node)):
            return False
        if isinstance(inner, nodes.Getitem) and "." in (_text(inner.arg) or "."):
            return False
        domain = self._step(inner)
        name = self._step(node)
        if domain and name and ENTITY_ID.fullmatch(entity_id := f"{domain[0]}.{name[0]}".lower()):
            mention = Mention("entity", entity_id, name[1], name[1] + len(name[0]), domain[1])
            dotted = isinstance(node, nodes.Getattr)
            self.found.append(mention._replace(form="dotted" if dotted else "jinja"))
        return True

    def _output(self, node: nodes.Output) -> None:
        kind: Kind = self.wanted or "entity"
        for index, part in enumerate(node.nodes):
            if not isinstance(part, nodes.TemplateData):
                self.visit(part, self.wanted)
                continue
            for mention in listed(part.data, part.lineno, kind, sure=bool(self.wanted)):
                # In `light.lamp{{ n }}` the text is only the start of an id.
                joined = mention.end == part.lineno + len(part.data) and index + 1 < len(node.nodes)
                if not joined and not (index and mention.domain_at == part.lineno):
                    self.found.append(mention._replace(form="jinja"))

    def _computed(self, at: int) -> None:
        """Note the tag around an offset as undecidable."""
        start = max(self.text.rfind(opener, max(0, at - 500), at + 1) for opener in ("{{", "{%"))
        if start < 0:
            start = at
        closer = re.compile(r"[}%]\}").search(self.text, at, at + 500)
        end = closer.end() if closer else min(len(self.text), at + _SHOWN)
        shown = " ".join(self.text[start:end].split())
        self.found.append(Mention("computed", shown, start, end, form="jinja"))


when_idle(in_template.cache_clear)
