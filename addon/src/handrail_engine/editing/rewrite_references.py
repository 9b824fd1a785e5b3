"""Point references at other entities: in plain data, and in files without touching other bytes."""

import copy
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from handrail_engine.errors import RefusedError
from handrail_engine.references.data import Found, Path
from handrail_engine.references.mention import BY_REGISTRY_ID, Mention, rewrite
from handrail_engine.references.source import Reference
from handrail_engine.tree import Document, Node, Scalar, Tree, decode
from handrail_engine.tree.document import HAS_ALIAS, bom_of
from handrail_engine.tree.plain import at, dotted
from handrail_engine.tree.values import quote

Moves = Mapping[str, str]
Splice = tuple[int, int, str]
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")


def in_string(text: str, mentions: Iterable[Mention], moves: Moves) -> str:
    """The text with each mention moved."""
    by_start = {mention.start: mention for mention in mentions}
    for _, mention in sorted(by_start.items(), reverse=True):
        text = rewrite(text, [mention], moves[mention.id])
    return text


def in_data(value: Any, found: Iterable[Found], moves: Moves, where: str) -> Any:
    """A copy of JSON data with each mention moved."""
    value = copy.deepcopy(value)
    strings: dict[tuple[Path, bool], list[Found]] = {}
    for each in found:
        strings.setdefault((each.path, each.is_key), []).append(each)
    # Values first and then keys from the inside out, so that every path still leads somewhere.
    for path, is_key in sorted(strings, key=lambda place: (place[1], -len(place[0]))):
        here = strings[path, is_key]
        holder = at(value, path[:-1])
        text = in_string(here[0].text, (each.mention for each in here), moves)
        if not is_key:
            holder[path[-1]] = text
            continue
        if text in holder:
            raise _both(f"{where} at {dotted(path[:-1])}", path[-1], text)
        _rename_key(holder, path[-1], text)
    return value


def _rename_key(mapping: dict[Any, Any], old: str, new: str) -> None:
    """Rename a key without changing its place in the order."""
    pairs = list(mapping.items())
    mapping.clear()
    for key, item in pairs:
        mapping[new if key == old else key] = item


def _both(where: str, old: str, new: str) -> RefusedError:
    return RefusedError(
        f"{where} has settings for both {old} and {new}", "Remove one of them first."
    )


def in_files(tree: Tree, references: Iterable[Reference], moves: Moves) -> dict[str, bytes]:
    """The new bytes of each file that holds one of the references."""
    by_file: dict[str, dict[int, tuple[Scalar, list[Reference]]]] = {}
    macros: dict[str, list[Mention]] = {}
    for reference in references:
        if scalar := reference.scalar:
            scalars = by_file.setdefault(scalar.file, {})
            scalars.setdefault(scalar.start, (scalar, []))[1].append(reference)
        elif reference.source.kind == "macro" and reference.source.file:
            macros.setdefault(reference.source.file, []).append(reference.mention)
        else:
            raise RefusedError(f"Cannot find where {reference.source.id} writes {reference.path}")
    files = {}
    for name, scalars in by_file.items():
        files[name] = _in_yaml(tree, name, list(scalars.values()), moves)
    for name, mentions in macros.items():
        data = tree.read(name) or b""
        files[name] = (bom_of(data) + in_string(decode(data, name), mentions, moves)).encode()
    return files


def _in_yaml(
    tree: Tree, name: str, scalars: Sequence[tuple[Scalar, list[Reference]]], moves: Moves
) -> bytes:
    doc = tree.document(name)
    wanted: dict[int, str] = {}
    splices: set[Splice] = set()
    for scalar, references in scalars:
        text = in_string(
            references[0].found.text, (reference.mention for reference in references), moves
        )
        wanted[scalar.start] = text
        splices.update(_splices(doc, scalar, references, moves) or [_whole(doc, scalar, text)])
    pieces = [doc.bom]
    done = 0
    for start, end, text in sorted(splices):
        pieces += [doc.text[done:start], text]
        done = end
    data = "".join([*pieces, doc.text[done:]]).encode()
    result = tree.folder.parse(name, data)
    if len(result.duplicates) > len(doc.duplicates):
        raise _duplicate_made(name, result, moves)
    if not _reads_as(doc, result, wanted):
        raise RefusedError(
            f"{name} would not read back as intended", "Edit it with `handrail config patch`."
        )
    return data


def _duplicate_made(name: str, result: Document, moves: Moves) -> RefusedError:
    key = next(key for key in result.duplicates if key.value in moves.values())
    old = next(old for old, new in moves.items() if new == key.value)
    return _both(f"{name}:{result.line(key)}", old, key.value)


def _splices(
    doc: Document, scalar: Scalar, references: list[Reference], moves: Moves
) -> list[Splice] | None:
    """Only the letters of the ids; None where escapes hide them."""
    splices = []
    for reference in references:
        mention = reference.mention
        span = reference.span
        if span and mention.kind in BY_REGISTRY_ID:
            splices.append((*span, moves[mention.id]))
            continue
        if span is None:
            return None
        domain, _, name = moves[mention.id].partition(".")
        old_domain = reference.found.text[mention.domain_at :][: mention.id.index(".")]
        start = doc.text.rfind(old_domain, scalar.start, span[0])
        if start < 0:
            return None
        splices.append((start, start + len(old_domain), domain))
        if mention.form == "dotted" and name[0].isdigit():
            mark = "''" if scalar.style == "'" else "'"
            splices.append((doc.text.rindex(".", start, span[0]), span[1], f"[{mark}{name}{mark}]"))
        else:
            splices.append((*span, name))
    return splices


def _whole(doc: Document, scalar: Scalar, text: str) -> Splice:
    properties = _PROPERTIES.match(doc.text, scalar.start)
    return properties.end() if properties else scalar.start, scalar.end, quote(text, '"')


def _reads_as(before: Document, after: Document, wanted: Mapping[int, str]) -> bool:
    """Whether the wanted scalars changed as intended, and nothing else did."""
    starts = sorted(wanted)

    def holds(old: Node, new: Node) -> bool:
        if (old.kind, old.anchor) != (new.kind, new.anchor):
            return False
        touched = bisect_left(starts, old.start) < bisect_left(starts, old.end)
        if not touched and not old.flags & HAS_ALIAS:
            return before.source(old) == after.source(new) and repr(old.value) == repr(new.value)
        if old.kind == "scalar":
            value = wanted.get(old.start, old.value) if isinstance(old.value, str) else old.value
            return repr(new.value) == repr(value)
        same_size = len(old.children) == len(new.children)
        return same_size and all(map(holds, old.children, new.children))

    return holds(before.root, after.root)
