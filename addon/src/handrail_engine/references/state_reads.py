"""All that a template could read of the states, from its parse tree. It errs towards more.

HA's own `listeners` cannot tell that: they miss a state that is turned into text as a whole, and
an error, which may quote a value, comes without them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from .jinja import ENVIRONMENT


class Read(NamedTuple):
    """An empty field stands for all."""

    # An entity id or a domain.
    scope: str = ""
    # `state`, or `attributes.NAME`.
    part: str = ""


EVERYTHING = Read()
_OF_STATE = frozenset({"states", "is_state", "state_translated"})
_OF_ATTRIBUTE = frozenset({"state_attr", "is_state_attr", "state_attr_translated"})
_OF_OBJECTS = frozenset({"expand", "closest"})
_READERS = _OF_STATE | _OF_ATTRIBUTE | _OF_OBJECTS | {"entity_name", "distance"}
# These run another filter or test, whose name is their argument at this position.
_RUNS_NAMED = {"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_NAME = "attributes.friendly_name"
_FIELDS = {"state": "state", "state_with_unit": "state", "name": _NAME}
_HARMLESS_FIELDS = frozenset(
    {"entity_id", "domain", "object_id", "last_changed", "last_updated", "last_reported"}
)
_Applied = nodes.Call | nodes.Filter | nodes.Test


def reads_in(template: str, load: Callable[[str], str | None]) -> set[Read]:
    """`load` gives the text of a file that it imports, or None if that cannot be had."""
    reads: set[Read] = set()
    imported: set[str] = set()
    due: list[str | None] = [template]
    for text in due:
        if text is None:
            return {EVERYTHING}
        try:
            root = ENVIRONMENT.parse(text)
            reads.update(_reads(root))
            names = set(_imports(root))
        except (TemplateSyntaxError, RecursionError):
            return {EVERYTHING}
        due += [load(name) if name else None for name in names - imported]
        imported |= names
    return reads


def _imports(root: nodes.Node) -> Iterator[str]:
    for node in root.find_all((nodes.Import, nodes.FromImport, nodes.Include, nodes.Extends)):
        yield _text(node.template)  # type: ignore[attr-defined]


def _text(node: nodes.Node | None) -> str:
    """A literal string; empty for whatever is computed."""
    return node.value if isinstance(node, nodes.Const) and isinstance(node.value, str) else ""


def _reads(node: nodes.Node) -> Iterator[Read]:
    children = list(node.iter_child_nodes())
    if (path := _path_from_states(node)) is not None:
        yield from _of_fields(".".join(path[:2]).lower(), path[2:])
        return
    if isinstance(node, nodes.Name) and node.name in _READERS and node.ctx == "load":
        yield EVERYTHING  # it is passed on, and may be called with anything
    elif isinstance(node, nodes.Filter) and (pipeline := _pipeline(node)):
        reads, children = pipeline
        yield from reads
    elif isinstance(node, nodes.Call):
        if isinstance(node.node, nodes.Name) and node.node.name in _READERS:
            yield from _of_reader(node.node.name, [] if _is_spread(node) else node.args)
            children = children[1:]
    elif isinstance(node, nodes.Filter | nodes.Test):
        yield from _of_filter(node)
    for child in children:
        yield from _reads(child)


def _is_spread(node: _Applied) -> bool:
    return node.dyn_args is not None or node.dyn_kwargs is not None


def _of_reader(name: str, arguments: Sequence[nodes.Node | None]) -> Iterator[Read]:
    entity_id, attribute, *_ = [*map(_text, arguments), "", ""]
    if name in _OF_OBJECTS:
        yield EVERYTHING
    elif name == "distance":
        # From any entity with a place, or from the home, whose place is that of `zone.home`.
        yield Read(part="attributes.latitude")
        yield Read(part="attributes.longitude")
    elif name in _OF_ATTRIBUTE:
        yield Read(entity_id.lower(), attribute and f"attributes.{attribute}")
    else:
        yield Read(entity_id.lower(), "state" if name in _OF_STATE else _NAME)


def _of_filter(node: nodes.Filter | nodes.Test) -> Iterator[Read]:
    if node.name in _READERS:
        yield from _of_reader(node.name, [] if _is_spread(node) else [node.node, *node.args])
    if node.name not in _RUNS_NAMED:
        return
    named = node.args[_RUNS_NAMED[node.name] :]
    if _is_spread(node) or (named and _text(named[0]) in ("", *_RUNS_NAMED)):
        yield EVERYTHING
    elif named and _text(named[0]) in _READERS:
        yield from _of_reader(_text(named[0]), [None, *named[1:]])


def _path_from_states(node: nodes.Node) -> list[str] | None:
    """The steps of `states.light.porch.state`, if the node is that and all are literal."""
    path: list[str] = []
    while isinstance(node, nodes.Getattr | nodes.Getitem):
        step = node.attr if isinstance(node, nodes.Getattr) else _text(node.arg)
        if not step:
            return None
        path.insert(0, step)
        node = node.node
    if not (isinstance(node, nodes.Name) and node.name == "states" and node.ctx == "load"):
        return None
    return [*path[0].split(".", 1), *path[1:]] if path else []


def _of_fields(scope: str, fields: list[str]) -> Iterator[Read]:
    field, attribute, *_ = [*fields, "", ""]
    if field == "attributes" and attribute and not hasattr(dict, attribute):
        yield Read(scope, f"attributes.{attribute}")
    elif field not in _HARMLESS_FIELDS:
        yield Read(scope, _FIELDS.get(field, ""))


def _pipeline(last: nodes.Filter) -> tuple[list[Read], list[nodes.Node]] | None:
    """For state objects that are only sifted, then counted or cut down to one field of each.

    Returns what that reads, and the nodes within it that are yet to be looked at.
    """
    if last.name not in ("map", "count", "length"):
        return None
    fields = []
    reads: list[Read] = []
    arguments: list[nodes.Node] = []
    node: nodes.Node | None = last
    while isinstance(node, nodes.Filter) and node.name != "expand":
        field = _field_used_by(node)
        if not field or "," in field or _is_spread(node):
            return None
        fields.append(field)
        reads += _of_filter(node)
        arguments += [*node.args, *node.kwargs]
        node = node.node
    path = _path_from_states(node) if node else None
    if path is not None and len(path) < 2:
        scope = "".join(path).lower()
    elif isinstance(node, nodes.Filter):
        scope = ""
        arguments += node.iter_child_nodes()
    elif isinstance(node, nodes.Call) and getattr(node.node, "name", "") == "expand":
        scope = ""
        arguments += list(node.iter_child_nodes())[1:]
    else:
        return None
    for field in fields:
        reads += _of_fields(scope, field.split("."))
    return reads, arguments


def _field_used_by(node: nodes.Filter) -> str:
    """The one field that a filter looks at in each of some states; empty if it may see more."""
    if node.name in ("list", "count", "length"):
        return "entity_id"
    if node.name in ("selectattr", "rejectattr") and node.args:
        return _text(node.args[0])
    if node.name in ("map", "sort") and not node.args:
        return next((_text(pair.value) for pair in node.kwargs if pair.key == "attribute"), "")
    return ""
