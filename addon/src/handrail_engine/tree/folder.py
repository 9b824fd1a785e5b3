"""The configuration folder: which files may be reached, and a cache of their parses."""

import os
import posixpath
import stat
import threading
from collections import OrderedDict
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from handrail_engine.errors import HandrailError, LimitError, RefusedError
from handrail_engine.util import caches

from . import limits
from .document import Document, bom_of, check_size, decode
from .parser import parse_bytes
from .reparse import reparse
from .secret import read_secrets
from .snapshot import Tree

SECRETS = "secrets.yaml"
SUFFIXES = (".yaml", ".yml", ".jinja", ".jinja2", ".j2")
# Where Home Assistant sees the folder, and where add-ons mount it.
_MOUNTS = ("/config/", "/homeassistant/")
# These can hold many thousands of files, and no config but what an include names.
_NOT_CONFIG = ("custom_components", "deps", "media", "node_modules", "tts", "www")


class Folder:
    """A configuration folder that is only ever read. Long-lived and safe to share."""

    def __init__(self, root: Path) -> None:
        self.root = Path(root).resolve()
        self._base = str(self.root).rstrip(os.sep) + os.sep
        self._lock = threading.Lock()
        self._cache: OrderedDict[str, list[tuple[bytes, Document]]] = OrderedDict()
        self._cached = 0
        self._tree_bytes = 0
        self._on_disk: Tree | None = None

    def locate(self, name: str) -> str:
        """Where a file or folder really is, relative to the root; refused if out of reach."""
        path = name
        if not path.startswith(self._base):
            for mount in _MOUNTS:
                if f"{path}/".startswith(mount):
                    path = path[len(mount) :].lstrip("/")
                    break
        try:
            real = os.path.realpath(path if Path(path).anchor else self._base + path) + os.sep
        except (ValueError, OSError):
            raise RefusedError(f"{name!r} is not a usable path") from None
        if not real.startswith(self._base):
            raise RefusedError(f"{name} is outside the configuration folder")
        real = real[len(self._base) : -1].replace(os.sep, "/")
        if "/." in f"/{real}":
            raise RefusedError(f"{name} is hidden, or in a hidden folder")
        return real or "."

    def resolve(self, name: str) -> str:
        """The real path of a YAML or Jinja file, relative to the root; refused if out of reach."""
        real = self.locate(name)
        names = {posixpath.basename(path).casefold() for path in (name, real)}
        if SECRETS in names or self._is_linked_secrets(real):
            raise RefusedError(
                f"{name} holds secrets, which Handrail never shows",
                "Use `handrail secret ls` and `handrail secret set`.",
            )
        if not real.lower().endswith(SUFFIXES):
            raise RefusedError(f"{name} is not a YAML or Jinja file")
        return real

    def _is_linked_secrets(self, real: str) -> bool:
        try:
            return os.path.samefile(self._base + SECRETS, self._base + real)  # noqa: PTH121
        except OSError:
            return False

    def read(self, name: str) -> bytes | None:
        """A file's bytes, or None if there is no such file."""
        return self.read_resolved(self.resolve(name))

    def read_resolved(self, name: str) -> bytes | None:
        """`read`, for a name that `resolve` gave."""
        path = self.root / name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise RefusedError(f"{name} is not a regular file")
            check_size(status.st_size, name)
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise RefusedError(f"{name} cannot be read: {error.strerror}") from None

    def lacks(self, name: str) -> bool:
        """Whether a file that would be within reach is not there."""
        try:
            return not (self.root / self.locate(name)).is_file()
        except RefusedError:
            return False

    def text_of_data(self, name: str) -> str:
        """The text of a file that is not YAML, to be searched and never shown."""
        try:
            return (self.read_resolved(self.locate(name)) or b"").decode(errors="replace")
        except RefusedError:
            return ""

    def names_under(self, folder: str = ".", without: Container[str] = ()) -> Iterator[str]:
        """Every file outside hidden and linked folders, in the order Home Assistant meets them."""
        for base, folders, files in os.walk(self.root / folder):
            left_out = without if Path(base) == self.root else ()
            folders[:] = _to_enter(folders, left_out)
            prefix = Path(base).relative_to(self.root).as_posix()
            for name in sorted(files):
                yield name if prefix == "." else f"{prefix}/{name}"

    def walk(self) -> list[str]:
        """Every YAML and Jinja file that may be reached."""
        reachable = set()
        for name in self.names_under(without=_NOT_CONFIG):
            if name.lower().endswith(SUFFIXES):
                try:
                    real = self.resolve(name)
                except RefusedError:
                    continue
                if (self.root / real).is_file():
                    reachable.add(real)
            if len(reachable) > limits.FILES:
                raise LimitError(f"the folder has over the limit of {limits.FILES:,} YAML files")
        return sorted(reachable)

    def secrets(self) -> dict[str, dict[str, Any]]:
        """Each secrets file with its names and values, as far as they can be made out."""
        files = {}
        for name in self.names_under(without=_NOT_CONFIG):
            if name.rpartition("/")[2].casefold() == SECRETS:
                try:
                    files[name] = read_secrets(self.read_resolved(name) or b"")
                except HandrailError:
                    files[name] = {}
        return files

    def parse(self, name: str, data: bytes) -> Document:
        """The parse of this content, from the cache if it has been seen lately."""
        caches.note_use()
        with self._lock:
            versions = self._cache.get(name, [])
        document = next((doc for seen, doc in versions if seen == data), None)
        if not document and versions and (document := reparse(versions[0][1], decode(data, name))):
            document.bom = bom_of(data)
        document = document or parse_bytes(data, name)
        with self._lock:
            # Two versions of a file are enough: the one on disk and one edit of it.
            old = self._cache.pop(name, [])
            others = [version for version in old if version[0] != data]
            new = [(data, document), *others[:1]]
            self._cache[name] = new
            self._cached += _weight(new) - _weight(old)
            room = limits.CACHE_BYTES + 2 * self._tree_bytes
            while self._cached > room and len(self._cache) > 1:
                self._cached -= _weight(self._cache.popitem(last=False)[1])
        return document

    def reserve(self, size: int) -> None:
        """Let the cache hold a tree of this size; a smaller one would miss on every file."""
        self._tree_bytes = max(self._tree_bytes, size)

    def forget_edits(self) -> None:
        """Keep only the parses of what was on disk at the last look."""
        on_disk = self._on_disk.files if self._on_disk else {}
        with self._lock:
            for name, versions in self._cache.items():
                self._cache[name] = [kept for kept in versions if kept[0] == on_disk.get(name)]
            self._cached = sum(map(_weight, self._cache.values()))

    def forget(self) -> None:
        """Empty the cache."""
        with self._lock:
            self._cache.clear()
            self._on_disk = None
            self._cached = 0

    def load(self, overlay: Mapping[str, bytes | None] = MappingProxyType({})) -> Tree:
        """The tree as Home Assistant would load it after the overlay's writes and deletions."""
        tree = Tree(self, {self.resolve(name): data for name, data in overlay.items()})
        if overlay:
            return tree
        # The earlier one has found its entries already.
        earlier = self._on_disk
        if earlier and tree.is_like(earlier):
            return earlier
        self._on_disk = tree
        return tree


def _to_enter(folders: list[str], without: Container[str]) -> list[str]:
    return [name for name in folders if not name.startswith(".") and name not in without]


def _weight(versions: list[tuple[bytes, Document]]) -> int:
    return sum(len(data) + 64 for data, _ in versions)
