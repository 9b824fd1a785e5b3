"""How the folder's config differs from the home's, by entry."""

from typing import Any

from handrail_engine.protocol.sync import Difference
from handrail_engine.tree import Entry
from handrail_engine.tree.values import same

from .merging import moved_files
from .version import Side, Version, same_entry

LAYOUT = "comments or layout"
_WHERE = {Side.FOLDER: "in the folder", Side.HOME: "on the home"}


def differences(base: Version | None, folder: Version, home: Version) -> list[Difference]:
    """A row for each entry that differs, and for each file that differs in anything else."""
    if folder.texts == home.texts:
        return []
    rows = []
    moves = moved_files(home, folder)
    # A file that does not parse would make its entries seem deleted.
    if folder.faults == home.faults:
        for key in folder.entries | home.entries:
            row = _entry_row(key, base, folder, home, moves)
            if row:
                rows.append(row)
    told = {row["file"] for row in rows}
    old_names = {new: old for old, new in moves.items()}
    for name in sorted({*folder.texts, *home.texts} - moves.keys()):
        row = _file_row(name, old_names.get(name, name), base, folder, home)
        if row and (row["what"] != LAYOUT or name not in told):
            rows.append(row)
    return rows


def _entry_row(
    key: str, base: Version | None, folder: Version, home: Version, moves: dict[str, str]
) -> Difference | None:
    ours = folder.entries.get(key)
    theirs = home.entries.get(key)
    old = base.entries.get(key) if base else None
    entry = ours or theirs
    assert entry  # noqa: S101
    if not same_entry(ours, theirs):
        changed = {Side.FOLDER: not same_entry(old, ours), Side.HOME: not same_entry(old, theirs)}
        what = _what(changed, {Side.FOLDER: ours, Side.HOME: theirs}, old, has_base=bool(base))
    elif ours and theirs and ours.file not in (theirs.file, moves.get(theirs.file)):
        what = f"in {theirs.file} on the home"
    else:
        return None
    return _row(entry.kind, entry.id, entry.file, what, entry)


def _row(kind: str, name: str, file: str, what: str, entry: Entry | None = None) -> Difference:
    return {
        "id": name,
        "kind": kind,
        "name": entry.name if entry else "",
        "file": file,
        "what": what,
    }


def _what(changed: dict[Side, bool], now: dict[Side, Any], old: Any, *, has_base: bool) -> str:
    """In words, what has become of an entry or a file."""
    if not has_base:
        for side in Side:
            if now[side.other] is None:
                return f"only {_WHERE[side]}"
        return "differs"
    parts = []
    for side in Side:
        if not changed[side]:
            continue
        if now[side] is None:
            verb = "deleted"
        elif old is None:
            verb = "added"
        else:
            verb = "changed"
        parts.append(f"{verb} {_WHERE[side]}")
    return ", ".join(parts)


def _file_row(
    name: str, name_on_home: str, base: Version | None, folder: Version, home: Version
) -> Difference | None:
    ours = folder.texts.get(name)
    theirs = home.texts.get(name_on_home)
    if name != name_on_home:
        also = "" if ours == theirs else ", and differs"
        return _row("file", name, name, f"is {name_on_home} on the home{also}")
    if ours == theirs:
        return None
    old = base.texts.get(name) if base else None
    changed = {Side.FOLDER: ours != old, Side.HOME: theirs != old}
    keys = ""
    if folder.document(name) and home.document(name) and folder.faults == home.faults:
        our_rest = _beside_entries(folder, name)
        their_rest = _beside_entries(home, name)
        if same(our_rest, their_rest):
            return _row("file", name, name, LAYOUT)
        if base and base.document(name):
            old_rest = _beside_entries(base, name)
            changed = {
                Side.FOLDER: not same(old_rest, our_rest),
                Side.HOME: not same(old_rest, their_rest),
            }
        keys = _differing_keys(our_rest, their_rest)
    what = _what(changed, {Side.FOLDER: ours, Side.HOME: theirs}, old, has_base=bool(base))
    return _row("file", name, name, what) | {"name": keys}


def _differing_keys(ours: Any, theirs: Any) -> str:
    if not isinstance(ours, dict) or not isinstance(theirs, dict):
        return ""
    keys = [key for key in ours | theirs if not same(ours.get(key, ...), theirs.get(key, ...))]
    return ", ".join(map(str, keys))


def _beside_entries(version: Version, name: str) -> Any:
    """A file's value without its entries and template blocks."""
    left_out = set()
    for entry in version.entries.values():
        for spot in (entry.slot, entry.block_slot):
            if spot and (spot := spot.included()).doc.name == name:
                left_out.add(spot.node)
    document = version.document(name)
    assert document  # noqa: S101

    def rest_of(node: Any) -> Any:
        if node in left_out:
            return None
        if node.kind == "list":
            return [rest_of(child) for child in node.children if child not in left_out] or None
        if node.kind == "map" and len(node.value) * 2 == len(node.children):
            pairs = [(key, value) for key, value in node.pairs() if value not in left_out]
            return {key.value: rest_of(value) for key, value in pairs} or None
        return node.value

    return rest_of(document.root)
