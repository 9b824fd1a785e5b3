"""Finds the text for a merged file: the folder's layout and comments, with the home's changes."""

from typing import Any

from handrail_engine.errors import HandrailError
from handrail_engine.splice.moving import EDITOR_FILES
from handrail_engine.splice.reshape import Reshaper
from handrail_engine.splice.splicer import Splicer
from handrail_engine.splice.undo_by_line import CONTEXTS, unpatch
from handrail_engine.tree import Document, Spot
from handrail_engine.tree.layout import comments
from handrail_engine.tree.parser import parse
from handrail_engine.tree.values import same


def was_stripped(base: Document, home: Document) -> bool:
    """Whether the home's file has lost its comments to a program, such as HA's editor."""
    if "#" not in base.text:
        return False
    had = comments(base)
    has = comments(home)
    if home.name in EDITOR_FILES:  # somebody may have added some since
        return bool(had) and 2 * len(had - has) >= len(had)
    return bool(had) and not has


def by_lines(base: str, folder: str, home: str) -> str | None:
    """A text that is not YAML with both sides' changes; None if they are too close together."""
    return unpatch(home, base, folder, CONTEXTS[:2])


def text_for(wanted: Any, base: Document, folder: Document, home: Document) -> str | None:
    """A text that has the merged value; None if there is no sure way to write it."""
    if not was_stripped(base, home):
        if base.text == folder.text and same(home.root.value, wanted):
            return home.text
        text = unpatch(home.text, base.text, folder.text, CONTEXTS)
        if text is not None and _reads_as(text, folder.name, wanted):
            return text
    # An edit to an anchor reaches further than is meant; the other side's text may have none.
    for model, donor in ((folder, home), (home, folder)):
        text = reshaped(Spot(model, model.root), wanted, donor)
        if text is not None and _reads_as(text, model.name, wanted):
            return text
    return None


def reshaped(spot: Spot, wanted: Any, donor: Document) -> str | None:
    """The text of a spot's document, with this value at the spot."""
    draft = Splicer(spot.doc)
    try:
        Reshaper(draft, donor).give(spot, wanted)
        return draft.finish()[1].text
    except HandrailError:
        return None


def _reads_as(text: str, name: str, wanted: Any) -> bool:
    try:
        value = parse(text, name).root.value
    except HandrailError:
        return False
    return same(value, wanted) or not (value or wanted)


def without_change(text: str | None, before: str | None, after: str | None) -> str | None:
    """A text with one earlier change taken out, where later ones allow that."""
    if text == after:
        return before
    if text is None or before is None or after is None:
        return text
    undone = unpatch(before, after, text, CONTEXTS[:2])
    return text if undone is None else undone
