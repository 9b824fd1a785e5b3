"""Whole files in the config folder: the include graph, reading, searching and writing."""

import codecs
import contextlib
import time
from collections.abc import Callable, Iterator

from handrail_engine import tree as yaml
from handrail_engine.changes.draft import Draft
from handrail_engine.errors import (
    AmbiguousError,
    HandrailError,
    LimitError,
    NotFoundError,
    RefusedError,
    UsageError,
)
from handrail_engine.home import Home
from handrail_engine.protocol.common import Gathered, Skipped
from handrail_engine.protocol.files import (
    BlockText,
    FileContent,
    FileRow,
    GrepFiles,
    LineMatch,
    ListFiles,
    PatchFile,
    ReadBlock,
    ReadFile,
    WriteFile,
)
from handrail_engine.tree import layout, limits
from handrail_engine.tree.roles import READ_ELSEWHERE, roles_of
from handrail_engine.util.masking import MASK
from handrail_engine.util.names import pick, suggestions

from .listing import skipped_files

GREP_SECONDS = 10
MAX_PATTERN = 500
_MAIN = "configuration.yaml"
# Integrations open these by name.
_READ_BY_NAME = ("known_devices.yaml", "ip_bans.yaml", "google_calendars.yaml")


def _visible(home: Home, roles: dict[str, str]) -> list[str]:
    """The files that the caller may see, beginning with those that HA reads."""
    if home.actor.agent:
        return list(roles)
    return list(dict.fromkeys([*roles, *home.folder.walk()]))


def reachable(home: Home, name: str) -> str:
    """A file's real name, if the caller may read it."""
    name = home.folder.resolve(name)
    # Other programs keep their YAML, with its passwords, in the same folder.
    if home.actor.agent and name not in roles_of(home.tree):
        raise RefusedError(f"An agent reaches only the files that Home Assistant loads, not {name}")
    return name


def _existing(home: Home, name: str, data: bytes | None) -> str:
    if data is not None:
        return yaml.decode(data, name)
    known = roles_of(home.tree) if home.actor.agent else home.folder.walk()
    hint = "See `handrail config files`."
    if close := suggestions(name, {other: other for other in known}):
        hint = f"Did you mean {', '.join(close)}?"
    raise NotFoundError(f"There is no file {name}", hint)


@ListFiles.handler
def graph(home: Home, _request: ListFiles) -> Gathered[FileRow]:
    """Every file, with who includes it; those that HA never loads are flagged."""
    tree = home.tree
    roles = roles_of(tree)
    parents: dict[str, yaml.Include] = {}
    for include in tree.includes:
        for name in include.files:
            parents.setdefault(name, include)
    unread = {problem.file for problem in tree.skipped}
    items: list[FileRow] = []
    for name in _visible(home, roles):
        row: FileRow = {
            "id": name,
            "loaded": name in roles or name in _READ_BY_NAME,
            "status": _status(name, roles, unread),
            "included_from": None,
            "tag": None,
            "reason": tree.ignored.get(name),
        }
        if parent := parents.get(name):
            row["included_from"] = f"{parent.file}:{parent.line}"
            row["tag"] = parent.tag
        items.append(row)
    items.sort(key=lambda item: (item["id"] != _MAIN, item["loaded"]))
    return {"items": items, "skipped": skipped_files(tree)}


def _status(name: str, roles: dict[str, str], unread: set[str]) -> str:
    if name in roles:
        return roles[name]
    if name in unread:
        return "unreadable"
    if name in _READ_BY_NAME:
        return "an integration's own"
    return "never loaded"


@ReadFile.handler
def read(home: Home, request: ReadFile) -> FileContent:
    """A file as it is stored, or as HA sees it with its includes filled in."""
    name = reachable(home, request.name)
    text = _existing(home, name, home.folder.read(name))
    warnings = []
    if not request.raw and name.lower().endswith((".yaml", ".yml")) and "!include" in text:
        spot = home.tree.spot(name)
        text = yaml.dump(spot.value)
        if spot.loader:
            warnings = [f"not filled in: {problem}" for problem in spot.loader.skipped]
    return {"file": name, "text": text, "warnings": warnings}


@ReadBlock.handler
def block(home: Home, request: ReadBlock) -> BlockText:
    """The stored text of one top-level key or list item, or of an entry that is in the file."""
    name = reachable(home, request.name)
    top = home.tree.spot(name)
    blocks = [([str(key)], spot) for key, spot in top.pairs().items()]
    for index, spot in enumerate(top.items()):
        blocks.append(([*_item_names(spot.value), str(index)], spot))
    taken = {(spot.doc.name, spot.line) for _, spot in blocks}
    for kind in yaml.KINDS:
        for entry in home.tree.entries(kind):
            if entry.file == name and (name, entry.line) not in taken:
                names = [entry.id, entry.name]
                blocks.append((names, entry.spot))
    _, spot = pick(f"block in {name} called", request.target, blocks, lambda pair: pair[0])
    return {"file": name, "line": spot.line, "text": layout.text_of(spot)}


def _item_names(item: object) -> list[str]:
    if not isinstance(item, dict):
        return []
    return [str(item[key]) for key in ("id", "unique_id", "alias", "name") if key in item]


@GrepFiles.handler
def grep(home: Home, request: GrepFiles) -> Gathered[LineMatch]:
    """The lines that hold the text, or match it as a regular expression."""
    fits = _matcher(request.pattern, fixed=request.fixed, match_case=request.match_case)
    roles = roles_of(home.tree)
    items: list[LineMatch] = []
    skipped: list[Skipped] = []
    for name in _visible(home, roles):
        try:
            for number, line in _lines(home, name):
                if fits(line):
                    items.append(
                        {
                            "id": f"{name}:{number}",
                            "file": name,
                            "line": number,
                            "text": line.strip(),
                            "loaded": name in roles,
                        }
                    )
        except HandrailError as error:
            skipped.append({"source": name, "reason": error.message})
        except TimeoutError:
            raise LimitError(
                f"The search took over {GREP_SECONDS} s", "Use a simpler pattern."
            ) from None
    return {"items": items, "skipped": skipped}


def _matcher(pattern: str, *, fixed: bool, match_case: bool) -> Callable[[str], bool]:
    """A test for lines, which raises TimeoutError once the search has taken too long."""
    # Unlike `re`, it can be stopped; a runaway match would freeze the add-on.
    import regex

    flags = 0 if match_case else regex.IGNORECASE
    patterns = [regex.compile(regex.escape(pattern), flags)]
    # A dot alone is an entity id's, not a wildcard.
    if not fixed and regex.search(r"[\\^$*+?\[|{]", pattern):
        repeats = 1
        for count in regex.findall(r"\{(\d{1,9})", pattern[:MAX_PATTERN]):
            repeats *= max(1, int(count))
        if len(pattern) > MAX_PATTERN or repeats > 10_000:
            raise LimitError("The pattern is too long, or repeats too much", "Use --fixed.")
        with contextlib.suppress(regex.error):
            patterns.append(regex.compile(pattern, flags))
    give_up = time.monotonic() + GREP_SECONDS

    def seconds_left() -> float:
        return max(1e-6, give_up - time.monotonic())

    return lambda line: any(compiled.search(line, timeout=seconds_left()) for compiled in patterns)


def _lines(home: Home, name: str) -> Iterator[tuple[int, str]]:
    """A file's numbered lines, as the caller may see them."""
    text = yaml.decode(home.folder.read(name) or b"", name)
    for number, line in enumerate(home.searchable(text.split("\n"), is_stored_text=True), 1):
        yield number, line.removesuffix("\r")


@WriteFile.handler
def write(draft: Draft, request: WriteFile) -> None:
    """Replace a whole file, or make a new one."""
    name = draft.home.folder.resolve(request.name)
    if draft.read_file(name) is not None:
        reachable(draft.home, name)
        if not request.text.strip():
            raise UsageError(
                f"The new text for {name} is empty", "To empty the file, write a comment line."
            )
    draft.titles.append(f"Write {name}")
    _store(draft, name, request.text)


@PatchFile.handler
def patch(draft: Draft, request: PatchFile) -> None:
    """Replace exact text, which must stand in the file once unless `every`."""
    old = request.old
    new = request.new
    name = reachable(draft.home, request.name)
    text = _existing(draft.home, name, draft.read_file(name))
    if "\r\n" in text and (old not in text or "\n" not in old):
        old, new = (part.replace("\r\n", "\n").replace("\n", "\r\n") for part in (old, new))
    text, hidden = _without_masked_lines(draft.home, text, old)
    count = text.count(old) if old and "\0" not in old + new else 0
    if count == 0:
        raise NotFoundError(
            f"{name} does not hold that text",
            f"It must match exactly, spaces included; see `handrail config file {name} --raw`.",
        )
    if count > 1 and not request.every:
        raise AmbiguousError(f"{name} holds that text {count} times", "Give more of it, or --all.")
    if len(text) + count * (len(new) - len(old)) > limits.FILE_BYTES:
        raise LimitError(f"{name} would be larger than {limits.FILE_BYTES // 2**20} MiB")
    draft.titles.append(f"Patch {name}")
    parts = text.replace(old, new).split("\0", len(hidden))
    _store(draft, name, _with_hidden_lines(parts, hidden))


def _with_hidden_lines(parts: list[str], hidden: list[str]) -> str:
    """Join the parts of a text, with a hidden line between each two."""
    return "".join(part + line for part, line in zip(parts, [*hidden, ""], strict=False))


def _without_masked_lines(home: Home, text: str, old: str) -> tuple[str, list[str]]:
    """Put a NUL for each line that the caller sees masked, so that no patch can probe or move it.

    Those that `old` quotes with their mask stay as they are shown; the draft restores their values.
    """
    if not home.actor.guarded:
        return text, []
    quoted = [part.strip() for part in old.split("\n") if MASK in part]
    lines = []
    hidden = []
    # Not through `searchable`: a line must not become hidden because this patch names its number.
    masker = home.boundary.full.for_stored_text
    for line in text.split("\n"):
        shown = masker.text(line)
        if shown != line and not any(part in shown for part in quoted):
            hidden.append(line)
            shown = "\0"
        lines.append(shown)
    return "\n".join(lines), hidden


def _store(draft: Draft, name: str, text: str) -> None:
    before = draft.read_file(name) or b""
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    data = mark + text.removeprefix("\ufeff").encode()
    if data == before and before:
        return
    draft.edit_files({name: data})
    draft.replaces_text = True
    if name.lower().endswith((".yaml", ".yml")) and name not in draft.tree.files:
        draft.tree.document(name)  # HA's check would not see a fault in it
    if name not in roles_of(draft.tree) and not name.startswith(tuple(READ_ELSEWHERE)):
        reason = draft.tree.ignored.get(name, "nothing includes it so far")
        draft.warn("not_loaded", f"Home Assistant does not load {name}: {reason}.")
