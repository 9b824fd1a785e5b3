"""What the text alone says of the template entities, worked out once for each state of the files.

Most are *plain*: they only show what the entities that they name hold. A judgement looks at one of
those only when it reaches such an entity.
"""

from collections import Counter, defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

from handrail_engine.changes.impact import shared_block
from handrail_engine.references import scan
from handrail_engine.tree import Entry, Tag, Tree
from handrail_engine.util.json import Json
from handrail_engine.util.masking import leaves
from handrail_engine.util.templates import is_template

from .definition import Definition
from .signals import computes_ids

# An entity's domain and unique id.
Key = tuple[str, str]


class Reader(NamedTuple):
    """A plain template entity that names another."""

    key: Key
    # The other decides its state, and not only how it looks.
    works_by: bool


class TemplateIndex:
    """Each entry is in `plain`, `defined` or `unsettled`. It is shared: never modify it."""

    def __init__(self, entries: list[Entry]) -> None:
        self.plain: dict[Key, Json] = {}
        # By the entity id, or the registry's id, that they name.
        self.readers: dict[str, list[Reader]] = defaultdict(list)
        self.defined: dict[Key, Definition] = {}
        # Those that need more than their text, by position: an entry would keep the tree alive.
        self.unsettled: list[int] = []
        counts = Counter((entry.domain, entry.key) for entry in entries)
        for position, entry in enumerate(entries):
            if entry.key and counts[entry.domain, entry.key] == 1 and _is_all_written(entry):
                self._add((entry.domain, entry.key), entry)
            else:
                self.unsettled.append(position)

    def _add(self, key: Key, entry: Entry) -> None:
        definition = Definition()
        definition.add(entry.slot.value, shared_block(entry))
        named = _plainly_named(definition)
        if named is None:
            self.defined[key] = definition
            return
        self.plain[key] = entry.slot.value
        for name, works_by in dict.fromkeys(named):
            self.readers[name].append(Reader(key, works_by))


def _is_all_written(entry: Entry) -> bool:
    """Whether no secret or blueprint holds a part of it."""
    if entry.slot is entry.block_slot or "use_blueprint" in entry.slot.value:
        return False
    values = leaves([entry.slot.value, shared_block(entry)])
    return not any(isinstance(value, Tag) for value in values)


def _plainly_named(definition: Definition) -> list[tuple[str, bool]] | None:
    """The entities that it names, and whether each decides its state; None if it is not plain."""
    if definition.actions or definition.triggers or definition.variables:
        return None
    for template in filter(is_template, leaves([definition.state, definition.looks])):
        if "this" in template or computes_ids(template):
            return None
    named = []
    for part, works_by in ((definition.state, True), (definition.looks, False)):
        for reference in scan(part):
            kind, name = reference.mention[:2]
            if kind not in ("entity", "entry"):
                return None
            named.append((name, works_by))
    return named


_KEPT: WeakKeyDictionary[Tree, TemplateIndex] = WeakKeyDictionary()


def template_index(tree: Tree) -> TemplateIndex:
    """That of one state of the files."""
    if tree not in _KEPT:
        _KEPT[tree] = TemplateIndex(tree.entries("template"))
    return _KEPT[tree]
