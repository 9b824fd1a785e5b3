"""Follows include tags from configuration.yaml, as Home Assistant's loader does."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from handrail_engine.errors import HandrailError, LimitError, RefusedError

from . import limits
from .document import HAS_INCLUDE, Document, Node, ParseError
from .files import Files
from .values import Tag

MAIN = "configuration.yaml"


@dataclass(frozen=True, slots=True)
class Problem:
    """Something wrong at a place; fatal if Home Assistant could not load the tree either."""

    file: str
    line: int
    message: str
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(frozen=True, slots=True)
class Include:
    """An include tag, and the files that it brings in."""

    file: str
    line: int
    tag: str
    target: str
    files: tuple[str, ...]


@dataclass(slots=True)
class Link:
    """What an include tag stands for."""

    tag: str
    # The real file or folder; None if it is out of reach.
    path: str | None
    # Each file that counts, with the name that `!include_dir_named` gives it.
    parts: list[tuple[str, Document]]
    value: Any
    size: int = 1
    height: int = 0


class Loader:
    """The state of one load."""

    def __init__(self, folder: Files, overlay: Mapping[str, bytes | None]) -> None:
        self.folder = folder
        self.overlay = overlay
        self.files: dict[str, bytes] = {}
        self.documents: dict[str, Document] = {}
        self.links: dict[Node, Link] = {}
        self.includes: list[Include] = []
        self.ignored: dict[str, str] = {}
        self.skipped: list[Problem] = []
        # Those of them that are includes of a file which is not YAML: the tag, and the path.
        self.foreign: dict[Problem, tuple[Tag, str]] = {}
        self.uses: Counter[str] = Counter()
        # What `peek` has given, by path.
        self.peeked: dict[str, Any] = {}
        self._loaded: dict[str, Link | None] = {}
        self._expanded: dict[Node, Any] = {}
        self._listings: dict[str, list[str]] = {}
        self._open: list[str] = []
        self._bytes = 0
        self._visits = 0

    def read(self, name: str) -> bytes | None:
        """A resolved file's bytes as this load sees them."""
        if name in self.files:
            return self.files[name]
        if name in self.overlay:
            return self.overlay[name]
        return self.folder.read_resolved(name)

    def peek(self, path: str) -> Any:
        """The data in a file outside the include graph; None if it cannot be read."""
        try:
            name = self.folder.resolve(path)
            value = self.folder.parse(name, self.read(name) or b"").root.value
        except HandrailError:
            value = None
        self.peeked[path] = value
        return value

    def load(self, name: str = MAIN) -> Document | None:
        """Load the whole tree, and give its top file if that can be read."""
        link = self._file(name, name, 1)
        return link.parts[0][1] if link else None

    def value(self, document: Document, node: Node) -> Any:
        """A node's plain data with includes expanded. Shared: never modify it."""
        if not node.flags & HAS_INCLUDE:
            return node.value
        if node not in self._expanded:
            self._expanded[node] = self._expand(document, node)
        return self._expanded[node]

    def _expand(self, document: Document, node: Node) -> Any:
        if node.kind == "list":
            return [self.value(document, child) for child in node.children]
        includes = _include_nodes(document, node)
        links = {tag.value: self.links[tag] for tag in includes if tag in self.links}
        return _filled(node.value, links)

    def _skip(self, file: str, line: int, message: str, *, fatal: bool) -> None:
        self.skipped.append(Problem(file, line, message, fatal))

    def _file(self, path: str, origin: str, line: int) -> Link | None:
        self._visits += 1
        if self._visits > limits.FILES:
            raise LimitError(f"the tree includes over the limit of {limits.FILES:,} files")
        try:
            name = self.folder.resolve(path)
        except RefusedError as error:
            self._skip(origin, line, f"not followed: {error.message}", fatal=False)
            return None
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            self._skip(origin, line, f"include cycle: {cycle}", fatal=True)
            return None
        if len(self._open) > limits.INCLUDE_DEPTH:
            raise LimitError(
                f"{origin}, line {line}: includes nest deeper than "
                f"the limit of {limits.INCLUDE_DEPTH}"
            )
        self.uses[name] += 1
        if name not in self._loaded:
            document = self._document(name, origin, line)
            # Includes are relative to the name that a file is reached by, even if that is a link.
            if document:
                self._loaded[name] = self._follow(document, posixpath.dirname(path))
            else:
                self._loaded[name] = None
        return self._loaded[name]

    def _document(self, name: str, origin: str, line: int) -> Document | None:
        try:
            data = self.read(name)
            if data is None:
                self._skip(origin, line, f"{name} does not exist", fatal=True)
                return None
            self.files[name] = data
            self._bytes += len(data)
            if self._bytes <= limits.TREE_BYTES:
                self.folder.reserve(self._bytes)
                return self.documents.setdefault(name, self.folder.parse(name, data))
        except ParseError as error:
            self._skip(name, error.line, error.reason, fatal=True)
            return None
        except HandrailError as error:
            self._skip(name, 1, error.message, fatal=False)
            return None
        raise LimitError(f"the tree is larger than the limit of {limits.TREE_BYTES >> 20} MiB")

    def _follow(self, document: Document, base: str) -> Link:
        root = document.root
        size = root.size
        height = 0
        self._open.append(document.name)
        for node in _include_nodes(document, root):
            if node not in self.links:
                self.links[node] = self._link(document, node, base)
            else:
                self.uses.update(part.name for _, part in self.links[node].parts)
            size += self.links[node].size
            height = max(height, self.links[node].height)
            if size > limits.VALUES:
                raise LimitError(
                    f"{document.name}: includes expand to over the limit "
                    f"of {limits.VALUES:,} values"
                )
        self._open.pop()
        if root.height + height > limits.NESTING:
            raise LimitError(f"{document.name}: nested deeper than the limit of {limits.NESTING}")
        value = self.value(document, root)
        return Link("!include", document.name, [("", document)], value, size, root.height + height)

    def _link(self, document: Document, node: Node, base: str) -> Link:
        tag = node.value.name
        target = node.value.value
        line = document.line(node)
        path = posixpath.join(base, target)
        try:
            real = self.folder.resolve(path) if tag == "!include" else self.folder.locate(path)
        except RefusedError as error:
            self._skip(document.name, line, f"not followed: {error.message}", fatal=False)
            if tag == "!include" and not target.lower().endswith((".yaml", ".yml")):
                self.foreign[self.skipped[-1]] = (node.value, path)
            self.includes.append(Include(document.name, line, tag, target, ()))
            return Link(tag, None, [], node.value)
        position = len(self.includes)
        if tag != "!include":
            link = self._directory(tag, real, document.name, line)
        elif included := self._file(path, document.name, line):
            link = Link(tag, real, included.parts, included.value, included.size, included.height)
            if link.value is None:
                link.value = {}
        else:
            link = Link(tag, real, [], node.value)
        files = tuple(part.name for _, part in link.parts)
        self.includes.insert(position, Include(document.name, line, tag, target, files))
        return link

    def _listing(self, folder: str) -> list[str]:
        if folder not in self._listings:
            prefix = "" if folder == "." else f"{folder}/"
            added = (name for name in self.overlay if name.startswith(prefix))
            groups: dict[str, set[str]] = {posixpath.dirname(prefix): set()}
            for name in (*self.folder.names_under(folder), *added):
                if self.overlay.get(name, b"") is not None:
                    groups.setdefault(posixpath.dirname(name), set()).add(name)
            listing = []
            for group in groups.values():
                listing += sorted(group)
            self._listings[folder] = listing
        return self._listings[folder]

    def _directory(self, tag: str, folder: str, origin: str, line: int) -> Link:
        link = Link(tag, folder, [], [] if tag.endswith("list") else {})
        for name in self._listing(folder):
            base = posixpath.basename(name)
            if base.startswith(".") or base == "secrets.yaml":
                continue
            if not base.endswith(".yaml"):
                if base.lower().endswith((".yaml", ".yml")) and base.lower() != "secrets.yaml":
                    self.ignored[name] = f"{tag} only loads names that end in .yaml"
            elif included := self._file(name, origin, line):
                self._gather(link, base.removesuffix(".yaml"), included)
        return link

    def _gather(self, link: Link, stem: str, included: Link) -> None:
        document = included.parts[0][1]
        value = included.value
        if link.tag == "!include_dir_named":
            link.value[stem] = {} if value is None else value
        elif value is None:
            return
        elif link.tag == "!include_dir_list":
            link.value.append(value)
        elif type(value) is not type(link.value):
            wanted = "list" if isinstance(link.value, list) else "mapping"
            self.ignored[document.name] = f"{link.tag} skips a file that is not a {wanted}"
            return
        elif isinstance(value, list):
            link.value += value
        else:
            link.value |= value
        link.parts.append((stem, document))
        link.size += included.size
        link.height = max(link.height, included.height + 1)


def _filled(value: Any, links: dict[Tag, Link]) -> Any:
    """A copy of plain data in which each include tag is replaced by what it stands for."""
    if isinstance(value, dict):
        return {key: _filled(item, links) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, links) for item in value]
    if isinstance(value, Tag) and value in links:
        return links[value].value
    return value


def _include_nodes(document: Document, node: Node) -> list[Node]:
    """The include tags at or under a node, once for each way of reaching them."""
    tags = []
    stack = [node]
    while stack:
        node = stack.pop()
        if node.flags & HAS_INCLUDE:
            if node.kind == "scalar":
                tags.append(node)
            elif node.kind == "alias":
                stack.append(document.anchors[node.anchor or ""])
            else:
                stack += reversed(node.children)
    return tags
