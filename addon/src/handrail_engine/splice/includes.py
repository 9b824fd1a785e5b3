"""The includes in text that goes to another file."""

import posixpath
from collections.abc import Iterator

from handrail_engine.tree.document import HAS_INCLUDE, Node
from handrail_engine.tree.fragment import Fragment
from handrail_engine.tree.values import Tag, inline

from .splicer import Splicer


def with_includes_from(fragment: Fragment, old_file: str, new_file: str) -> Fragment:
    """An include's path starts at the folder of the file that holds it."""
    old_folder = posixpath.dirname(old_file)
    new_folder = posixpath.dirname(new_file)
    if old_folder == new_folder:
        return fragment
    draft = Splicer(fragment.doc)
    for node in _includes(fragment.root):
        tag = node.value
        if not tag.value.startswith("/"):
            path = posixpath.relpath(posixpath.join(old_folder, tag.value), new_folder or ".")
            draft.splice(node.start, node.end, inline(Tag(tag.name, path), flow=True))
    return Fragment.of(draft.text())


def _includes(node: Node) -> Iterator[Node]:
    if node.kind == "scalar" and node.flags & HAS_INCLUDE:
        yield node
    for child in node.children:
        yield from _includes(child)
