"""The configuration as Home Assistant would load it at one moment."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from handrail_engine.errors import AmbiguousError, NotFoundError, UsageError
from handrail_engine.util.names import only_fit

from .document import Document
from .entries import HELPERS, KIND_OF_DOMAIN, KINDS, Entry, Section, assign_handles, in_section
from .files import Files
from .loader import Loader, Problem
from .spot import Spot
from .values import Tag, slug, words


class Tree:
    """An immutable snapshot of the files that configuration.yaml brings in."""

    def __init__(self, folder: Files, overlay: Mapping[str, bytes | None]) -> None:
        self.folder = folder
        self.loader = loader = Loader(folder, overlay)
        main = loader.load()
        if main and not isinstance(loader.value(main, main.root), dict | None):
            loader.skipped.append(Problem(main.name, 1, "the file is not a mapping", fatal=True))
            main = None
        # The top of configuration.yaml; None if that cannot be read.
        self.top = Spot(main, main.root, loader) if main else None
        self.files: Mapping[str, bytes] = MappingProxyType(loader.files)
        self.includes = loader.includes
        self.ignored = loader.ignored
        self.skipped = loader.skipped
        self._entries: dict[str, list[Entry]] = {}
        self._refused: list[Problem] = []
        for name, spot in self.packages.pairs().items() if self.packages else ():
            if fault := _package_fault(name, spot.value):
                message = f"the package {name} is not loaded: {fault}"
                self._refused.append(Problem(spot.doc.name, spot.line, message))
                if not spot.included().holder:
                    self.ignored[spot.included().doc.name] = message
        # Included files that are an integration's data, such as a key in JSON. None is shown.
        self.data_files: list[str] = []
        for problem, (tag, path) in loader.foreign.items():
            if self._is_data(tag) and not folder.lacks(path):
                self.skipped.remove(problem)
                self.data_files.append(path)

    def _is_data(self, tag: Tag) -> bool:
        """Whether an include stands only for a setting of an integration, never for entries."""
        holders = [section for section in self._sections if repr(tag) in repr(section.spot.value)]
        # `homeassistant:` also holds whatever its packages do.
        holders = [section for section in holders if section.key != "homeassistant"]
        for section in holders:
            if section.domain in KIND_OF_DOMAIN or section.domain == "homeassistant":
                return False
            if section.spot.value == tag:
                return False
        return bool(holders)

    def is_like(self, other: "Tree") -> bool:
        """Whether another snapshot can stand for this one."""
        for name in ("includes", "skipped", "ignored", "data_files"):
            if getattr(self, name) != getattr(other, name):
                return False
        peeked = other.loader.peeked.copy().items()
        if any(self.loader.peek(path) != value for path, value in peeked):
            return False
        return self.loader.files == other.loader.files

    def after(self, files: Mapping[str, bytes | None]) -> "Tree":
        """The snapshot with an edit's files written."""
        return Tree(self.folder, {**self.loader.overlay, **self.files, **files})

    def read(self, name: str) -> bytes | None:
        """The bytes of any file that may be reached, with this snapshot's overlay applied."""
        return self.loader.read(self.folder.resolve(name))

    def document(self, name: str) -> Document:
        """The parse of any YAML file that may be reached, in the include graph or not."""
        name = self.folder.resolve(name)
        data = self.loader.read(name)
        if data is None:
            raise NotFoundError(f"there is no file {name}")
        return self.loader.documents.get(name) or self.folder.parse(name, data)

    def spot(self, name: str) -> Spot:
        """The top of any YAML file, with its includes followed: `.value`, `.scalars()`."""
        document = self.document(name)
        if document.name in self.loader.documents:
            return Spot(document, document.root, self.loader)
        loader = Loader(self.folder, {**self.loader.overlay, **self.files})
        document = loader.load(document.name) or document
        return Spot(document, document.root, loader)

    @cached_property
    def packages(self) -> Spot | None:
        """The value of `homeassistant: packages:`."""
        core = self.top and self.top.get("homeassistant")
        return core and core.get("packages")

    def package_spots(self) -> dict[str, Spot]:
        """The packages that Home Assistant accepts, by name."""
        packages = self.packages.pairs().items() if self.packages else ()
        return {str(name): spot for name, spot in packages if not _package_fault(name, spot.value)}

    @cached_property
    def _sections(self) -> list[Section]:
        homes: list[tuple[str | None, Spot]] = [(None, self.top)] if self.top else []
        homes += self.package_spots().items()
        sections = []
        for package, home in homes:
            for key, spot in home.pairs().items():
                domain = str(key).partition(" ")[0]
                sections.append(Section(domain, str(key), package, spot))
        return sections

    def sections(self, domain: str) -> list[Section]:
        """The places where a domain is configured: top level, labelled keys and packages."""
        of_domain = (section for section in self._sections if section.domain == domain)
        return [section for section in of_domain if not _is_ignored(section)]

    def domains(self) -> dict[str, Any]:
        """For each domain, a value that differs when its configuration does. Never modify it."""
        values: dict[str, list[Any]] = {}
        for section in self._sections:
            value = section.spot.value
            if section.key == "homeassistant" and isinstance(value, dict):
                value = {key: item for key, item in value.items() if key != "packages"}
            if not _is_ignored(section):
                values.setdefault(section.domain, []).append(value)
        return values

    def entries(self, kind: str) -> list[Entry]:
        """Every entry of a kind that Home Assistant loads."""
        if kind not in KINDS:
            raise UsageError(f"{kind} is not one of {', '.join(KINDS)}")
        if kind not in self._entries:
            entries: list[Entry] = []
            for domain in KINDS[kind]:
                for section in self.sections(domain):
                    entries += in_section(kind, section)
            assign_handles(entries)
            self._entries.setdefault(kind, entries)
        return list(self._entries[kind])

    def entries_in_file(self, name: str) -> list[Entry]:
        """The entries of every kind whose text is in a file."""
        entries = []
        for kind in KINDS:
            entries += [entry for entry in self.entries(kind) if entry.file == name]
        return entries

    def find(self, kind: str, target: str, file: str | None = None) -> Entry:
        """The one entry with this id, handle, `domain.key`, `file:line` or name."""
        entries = self.entries(kind)
        if file is not None:
            file = self.folder.resolve(file)
            entries = [entry for entry in entries if entry.file == file]
        fitting = _matches(entries, target.strip())
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            raise _ambiguous(target, fitting)
        message = f"there is no {kind} {target}"
        if file:
            message += f" in {file}"
        if self.skipped:
            message += f"; not everything could be read: {'; '.join(map(str, self.skipped[:3]))}"
        near = _near(entries, target)
        hint = f"Did you mean {', '.join(near)}?" if near else ""
        names = [[entry.id, entry.name or ""] for entry in entries]
        raise NotFoundError(message, hint, suggestions=near, **only_fit(target, names, near))

    @cached_property
    def warnings(self) -> list[Problem]:
        """What Home Assistant loads without complaint, but probably not as it was meant."""
        problems = list(self._refused)
        for name, doc in self.loader.documents.items():
            for key in doc.duplicates:
                message = f"duplicate key {key.value}: a later one replaces it"
                problems.append(Problem(name, doc.line(key), message))
        for section in filter(_is_ignored, self._sections):
            message = f"{section.key} is ignored: {section.domain} does not take a label"
            problems.append(Problem(section.file, section.line, message))
        for section in self._sections:
            if section.domain == "script" or section.domain in HELPERS:
                problems += _shadowed(section.spot)
        if self.packages:
            problems += _shadowed(self.packages)
        for kind in KINDS:
            problems += _entry_warnings(self.entries(kind))
        return problems


def _ambiguous(target: str, entries: list[Entry]) -> AmbiguousError:
    places = ", ".join(f"{entry.id} at {entry.place}" for entry in entries)
    return AmbiguousError(
        f"{target} fits {len(entries)} entries: {places}",
        "Name the file, or give FILE:LINE as the target.",
        candidates=[{"id": entry.id, "file": entry.file, "line": entry.line} for entry in entries],
    )


def _package_fault(name: Any, value: Any) -> str:
    """Why Home Assistant would skip a whole package, if it would."""
    if slug(str(name)) != str(name):
        return "its name may hold only a-z, 0-9 and single _"
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(item, dict | list | Tag | None):
                return f"{key} must be a mapping or a list"
    elif not isinstance(value, Tag | None):
        return "it must be a mapping of domains"
    return ""


def _is_ignored(section: Section) -> bool:
    return section.domain in HELPERS and section.key != section.domain


def _shadowed(mapping: Spot) -> Iterator[Problem]:
    winners = mapping.pairs()
    for key, spot in mapping.definitions():
        winner = winners[key]
        if winner.doc is not spot.doc:
            message = f"{key} is replaced by the one at {winner.doc.name}:{winner.line}"
            yield Problem(spot.doc.name, spot.line, message)


def _entry_warnings(entries: list[Entry]) -> Iterator[Problem]:
    first: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        if entry.key is None:
            continue
        other = first.setdefault((entry.domain, entry.key), entry)
        if other is not entry:
            yield Problem(entry.file, entry.line, f"duplicate id {entry.id}: also at {other.place}")
        if entry.kind == "helper" and entry.section.package and entry.slot.value == {}:
            message = f"{entry.id} is dropped: in a package, write nothing instead of {{}}"
            yield Problem(entry.file, entry.line, message)


def _matches(entries: list[Entry], target: str) -> list[Entry]:
    """The entries that fit the most exact way of naming that fits any."""
    if not target:
        return []
    folded = target.casefold()
    loose = words(target)
    ways = (
        lambda entry: entry.id == target,
        lambda entry: (
            entry.key is not None and target in {entry.key, f"{entry.domain}.{entry.key}"}
        ),
        lambda entry: entry.name == target,
        lambda entry: ":" in target and entry.place == posixpath.normpath(target),
        lambda entry: (
            folded
            in {entry.id.casefold(), entry.name.casefold(), f"{entry.domain}.{entry.id}".casefold()}
        ),
        lambda entry: (
            bool(loose) and loose in {words(entry.name), words(f"{entry.domain} {entry.name}")}
        ),
    )
    for way in ways:
        if fitting := list(filter(way, entries)):
            return fitting
    return []


def _near(entries: list[Entry], target: str) -> list[str]:
    from rapidfuzz import process, utils

    names = {}
    for entry in entries:
        if entry.name:
            names[entry.name] = entry.id
        if entry.id:
            names[entry.id] = entry.id
    best = process.extract(
        target[:200], list(names), processor=utils.default_process, limit=6, score_cutoff=70
    )
    return list(dict.fromkeys(names[name] for name, _, _ in best))[:3]
