"""Builds documents from libyaml's events, with Home Assistant's reading of YAML 1.1."""

import gc
import re
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from handrail_engine.errors import LimitError

from . import limits
from .document import (
    BOM,
    HAS_ALIAS,
    HAS_INCLUDE,
    Document,
    Node,
    ParseError,
    bom_of,
    check_size,
    decode,
)
from .lazy import packed
from .values import ALIAS, MERGE, Tag, implicit_tag

INCLUDES = frozenset(
    {
        "!include",
        "!include_dir_list",
        "!include_dir_merge_list",
        "!include_dir_named",
        "!include_dir_merge_named",
    }
)
TAGS = INCLUDES | {"!secret", "!env_var", "!input"}
_NO_BREAK = re.compile(r"(?m)(?:^[ -]*|\w:)\xa0")
_CORE = "tag:yaml.org,2002:"
_SCALARS = {_CORE + name for name in ("null", "bool", "int", "float", "binary", "timestamp")}
_COLLECTIONS = {None, "!", _CORE + "map", _CORE + "seq"}
_KEEP = re.compile(r"(?:[&!]\S*\s+)*[|>]\d?\+")
# Longer than any number or date; converting a huge one takes quadratic time.
_LONGEST_TYPED = 400


def parse_bytes(data: bytes, name: str) -> Document:
    """Parse a file's content."""
    document = parse(decode(data, name), name)
    document.bom = bom_of(data)
    return document


def parse(text: str, name: str, *, loose: bool = False) -> Document:
    """Parse text; `loose` lets a piece of a file use anchors defined outside it."""
    check_size(len(text), name)
    builder = _Builder(text, name, loose=loose)
    # Nodes form no cycles, and looking for some among them takes as long as the parse.
    if collecting := gc.isenabled():
        gc.disable()
    try:
        return builder.build()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        reason = " ".join(filter(None, [error.problem, error.context]))
        at = mark.index if mark else 0
        if text[at : at + 1] == "\t":
            reason = "a tab is used for indentation; YAML needs spaces"
        elif text.startswith("```", at):
            reason = "a Markdown fence (```) is not YAML; leave it out"
        elif odd := _NO_BREAK.search(text, 0, text.find("\n", at) + 1 or len(text)):
            at = odd.end() - 1
            reason = "a no-break space stands where YAML needs a plain one"
        raise builder.fault(at, reason) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise ParseError(name, line, "a control character is not allowed in YAML") from None
    except UnicodeEncodeError as error:
        raise builder.fault(error.start, "not UTF-8 text") from None
    finally:
        if collecting:
            gc.enable()


def _replaced_keys(mapping: Node) -> list[Node]:
    """The keys that the mapping has again further down."""
    keys = mapping.children[::2]
    last = {key.value: key for key in keys}
    return [key for key in keys if last[key.value] is not key and key.value is not MERGE]


class _Builder:
    def __init__(self, text: str, name: str, *, loose: bool) -> None:
        self.doc = Document(name, text, Node("scalar", len(text), len(text), None))
        self.loose = loose
        self.open_anchors: set[str] = set()

    def fault(self, at: int, reason: str) -> ParseError:
        return ParseError(self.doc.name, self.doc.line(at), reason)

    def limit(self, at: int, reason: str) -> LimitError:
        return LimitError(f"{self.doc.name}, line {self.doc.line(at)}: {reason}")

    def build(self) -> Document:
        if self.doc.text.startswith(BOM):
            raise self.fault(0, "the text starts with more than one byte order mark")
        next_event: Any = yaml.CSafeLoader(self.doc.text).get_event
        plain: dict[str, Any] = {}
        stack: list[tuple[Node, list[Node]]] = []
        siblings: list[Node] = []
        for event in iter(next_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                if event.style or event.tag or event.anchor or event.value not in plain:
                    siblings.append(self.scalar(event, plain))
                else:
                    start = event.start_mark.index
                    end = event.end_mark.index
                    siblings.append(Node("scalar", start, end, plain[event.value]))
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                stack.append((self.begin(event, len(stack)), siblings))
                siblings = []
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                children = siblings
                node, siblings = stack.pop()
                node.end = event.end_mark.index if node.style else children[-1].end
                siblings.append(self.finish(node, children))
            elif kind is yaml.AliasEvent:
                siblings.append(self.alias(event))
            elif kind is yaml.DocumentStartEvent and siblings:
                raise self.fault(event.start_mark.index, "a second YAML document starts here")
        if siblings:
            self.doc.root = siblings[0]
        return self.doc

    def scalar(self, event: Any, plain: dict[str, Any]) -> Node:
        text = event.value
        tag = event.tag
        start = event.start_mark.index
        end = event.end_mark.index
        node = Node("scalar", start, end, text, event.style or "", tag, event.anchor)
        if tag in TAGS:
            if not text:
                raise self.fault(start, f"{tag} needs an argument")
            node.value = Tag(tag, text)
            node.flags = HAS_INCLUDE if tag in INCLUDES else 0
        elif tag and tag != "!":
            node.value = self.construct(tag, text, start)
        elif not node.style and text == "<<":
            node.value = MERGE
            node.flags = HAS_ALIAS
        elif not node.style and len(text) < _LONGEST_TYPED:
            node.value = plain[text] = self.construct(implicit_tag(text), text, start)
        if node.is_block_scalar:
            self.trim(node, text)
        if node.anchor:
            self.define(node)
            self.doc.anchors[node.anchor] = node
        return node

    def trim(self, node: Node, text: str) -> None:
        """End a block scalar with its last line of content, not with the blank lines after."""
        source = self.doc.source(node)
        if _KEEP.match(source):
            node.end = node.start + len(source.removesuffix("\n").removesuffix("\r"))
            return
        node.end = self.doc.line_end(node.start + len(source.rstrip(" \t\r\n")))
        content = text.rstrip("\n")
        for _ in range(content[len(content.rstrip(" \t\n")) :].count("\n")):
            node.end = self.doc.line_end(self.doc.next_line(node.end))

    def construct(self, tag: str, text: str, at: int) -> Any:
        if tag == _CORE + "str":
            return text
        if tag == _CORE + "value":
            raise self.fault(at, "a lone = needs quotes")
        if tag not in _SCALARS:
            raise self.fault(at, f"unknown tag {tag}")
        try:
            return SafeConstructor.yaml_constructors[tag](
                SafeConstructor(), yaml.ScalarNode(tag, text)
            )
        except (ValueError, LookupError, AttributeError, ArithmeticError, yaml.YAMLError):
            raise self.fault(at, f"not a valid {tag.removeprefix(_CORE)}") from None

    def define(self, node: Node) -> None:
        if node.anchor in self.open_anchors:
            raise self.fault(node.start, f"the anchor &{node.anchor} is defined twice")
        self.open_anchors.add(node.anchor or "")

    def begin(self, event: Any, depth: int) -> Node:
        start = event.start_mark.index
        if depth >= limits.NESTING:
            raise self.limit(start, f"nested deeper than the limit of {limits.NESTING}")
        if event.tag not in _COLLECTIONS:
            raise self.fault(start, f"the tag {event.tag} cannot stand on a list or mapping")
        style = "flow" if event.flow_style else ""
        node = Node("list", start, start, None, style, event.tag, event.anchor)
        if type(event) is yaml.MappingStartEvent:
            node.kind = "map"
        if node.anchor:
            self.define(node)
        return node

    def finish(self, node: Node, children: list[Node]) -> Node:
        node.adopt(children)
        if node.size > limits.VALUES:
            raise self.limit(node.start, f"expands to over the limit of {limits.VALUES:,} values")
        if node.height > limits.NESTING:
            raise self.limit(node.start, f"nested deeper than the limit of {limits.NESTING}")
        values = [child.value for child in children]
        if node.flags & HAS_ALIAS and MERGE in (values if node.kind == "list" else values[1::2]):
            raise self.fault(node.start, "a lone << needs quotes")
        if node.kind == "list":
            node.value = values
        else:
            node.value = self.mapping(node, values)
            node = packed(node)
        if node.anchor:
            self.doc.anchors[node.anchor] = node
        return node

    def mapping(self, node: Node, values: list[Any]) -> dict[Any, Any]:
        parts = iter(values)
        try:
            own = dict(zip(parts, parts, strict=True))
        except TypeError:
            reason = "a key is a list or mapping; a template that starts with {{ needs quotes"
            raise self.fault(node.start, reason) from None
        if len(own) * 2 != len(values):
            self.doc.duplicates += _replaced_keys(node)
        if MERGE not in own:
            return own
        del own[MERGE]
        return self.merged(node) | own

    def merged(self, node: Node) -> dict[Any, Any]:
        """What a mapping's `<<` keys bring in. In a list of mappings, the first one wins."""
        merged: dict[Any, Any] = {}
        for key, value in node.pairs():
            if key.value is MERGE:
                for source in reversed(value.value) if type(value.value) is list else [value.value]:
                    if isinstance(source, dict):
                        merged.update(source)
                    elif not (isinstance(source, Tag) and source.name == ALIAS):
                        raise self.fault(key.start, "<< needs a mapping from the same file")
        return merged

    def alias(self, event: Any) -> Node:
        start = event.start_mark.index
        end = event.end_mark.index
        name = event.anchor
        node = Node("alias", start, end, Tag(ALIAS, name), anchor=name, flags=HAS_ALIAS)
        if target := self.doc.anchors.get(name):
            node.value = target.value
            node.size = target.size
            node.height = target.height
            node.flags |= target.flags
        elif name in self.open_anchors:
            raise self.fault(start, f"the alias *{name} stands inside its own anchor")
        elif not self.loose:
            raise self.fault(start, f"the alias *{name} has no anchor before it")
        self.doc.aliases.append(node)
        return node
