"""Text for people: values and tables. Nothing from HA reaches a terminal as a code."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from handrail_commands.framework.host import Painter
from handrail_engine.util.json import Json, encode

# Control codes, and the marks that reorder text or break lines.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile(r"\s*[\r\n\t]\s*")


def safe(text: str) -> str:
    """Spell out control codes, keeping line breaks and tabs."""
    return _UNSAFE.sub(lambda m: m[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Safe text without line breaks or tabs."""
    return text if text.isprintable() else safe(_BREAKS.sub(" ", text))


def as_json(value: Any, *, pretty: bool = False) -> str:
    """JSON that is safe at a terminal."""
    text = json.dumps(
        value,
        ensure_ascii=False,
        indent=2 if pretty else None,
        separators=None if pretty else (",", ":"),
        default=lambda odd: json.loads(encode(odd)),
    )
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def cell(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, str):
        return one_line(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(cell, value))
    if value is None:
        return ""
    return as_json(value)


def is_blank(value: Any) -> bool:
    """Whether a value has nothing to show."""
    return value is None or value in ("", [], {})


def fields(data: Json, indent: str = "") -> Iterator[str]:
    """An object as `key: value` lines, nested ones indented and empty ones left out."""
    for key, value in data.items():
        name = f"{indent}{one_line(str(key))}:"
        if is_blank(value):
            continue
        if isinstance(value, dict):
            yield name
            yield from fields(value, f"{indent}  ")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield name
            yield from (f"{indent}  - {_brief(item)}" for item in value)
        else:
            yield f"{name} {cell(value)}"


def _brief(item: Any) -> str:
    if not isinstance(item, dict):
        return cell(item)
    return ", ".join(f"{key}: {cell(value)}" for key, value in item.items() if not is_blank(value))


def table(
    items: Sequence[Json], columns: Sequence[str], painter: Painter | None, *, styled: bool = True
) -> Iterator[str]:
    """A header and the rows: laid out for a person, or else with tabs for a program."""
    head = [column.upper() for column in columns]
    rows = (_cells(item, columns) for item in items)
    if painter:
        yield from painter.table(head, list(rows), styled=styled)
        return
    yield "\t".join(head)
    for row in rows:
        yield "\t".join(row).rstrip("\t")


def _cells(item: Json, columns: Sequence[str]) -> list[str]:
    return [cell(item.get(column)) for column in columns]


def ago(moment: str | None) -> str:
    """How long ago an ISO time was, such as `3h ago`."""
    if not moment:
        return "never"
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit} ago"
    return f"{max(0, int(seconds))}s ago"
