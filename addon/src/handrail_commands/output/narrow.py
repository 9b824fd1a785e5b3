"""Narrow an answer: `--fields`, `--query`, and the token cap."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from handrail_engine.errors import UsageError
from handrail_engine.util.json import Json

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult

DEFAULT_TOKENS = 500
BYTES_PER_TOKEN = 4
_MISSING: Any = object()


def tokens(text: str) -> int:
    """An estimate of a text's tokens."""
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def hint_for(narrow: str) -> str:
    """How to see what the cap has left out, given the options that narrow the answer."""
    return f"narrow with {narrow}, or use --full" if narrow else "use --full, --fields or --query"


def rows_that_fit(table: Iterable[str], limit: int) -> int:
    """How many rows of a table fit in `limit` tokens, after its header."""
    room = limit * BYTES_PER_TOKEN
    fitting = 0
    for line in table:
        room -= len(line.encode()) + 1
        if room < 0:
            break
        fitting += 1
    return max(0, fitting - 1)


def capped(
    lines: Iterable[str], limit: int, narrow: str, total: int | None = None
) -> Iterator[str]:
    """The lines that fit in `limit` tokens, then one that says how many did not.

    Given their `total`, the lines that do not fit are never made.
    """
    hint = hint_for(narrow)
    room = limit * BYTES_PER_TOKEN
    footer_size = len(f"... 0000000 more; {hint}\n".encode())
    held: list[str] = []  # these fit only if no footer follows
    rest = iter(lines)
    for number, line in enumerate(rest, 1):
        room -= len(line.encode()) + 1
        if room >= footer_size:
            yield line
            continue
        held.append(line)
        if room < 0:
            later = sum(1 for _ in rest) if total is None else total - number
            yield f"... {len(held) + later} more; {hint}"
            return
    yield from held


def select(items: Sequence[Json], names: Sequence[str], *, strict: bool = True) -> list[Json]:
    """Only some fields of each object; a dot reaches into a nested one."""
    rows = []
    present = set()
    for item in items:
        row: Json = {}
        for name in names:
            value = _dig(item, name)
            if value is _MISSING:
                row[name] = None
            else:
                row[name] = value
                present.add(name)
        rows.append(row)
    for name in names:
        if strict and rows and name not in present:
            known: Json = {}
            for item in items:
                known.update(item)
            raise UsageError(f"There is no field {name!r}", f"There are: {', '.join(known)}.")
    return rows


def _dig(value: Any, name: str) -> Any:
    if name in value:
        return value[name]
    for part in name.split("."):
        value = value.get(part, _MISSING) if isinstance(value, dict) else _MISSING
    return value


def compile_query(expression: str) -> "ParsedResult":
    """Parse a JMESPath expression."""
    import jmespath

    try:
        return jmespath.compile(expression)
    except ValueError as error:
        raise UsageError(f"--query: {error}") from None


def _without_enums(value: Any) -> Any:
    """JMESPath knows a string by its class's name, so its functions would refuse a `StrEnum`."""
    if isinstance(value, dict):
        return {key: _without_enums(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_enums(item) for item in value]
    if isinstance(value, StrEnum):
        return value.value
    return value


def search(expression: str, data: Any) -> Any:
    """Apply a JMESPath expression."""
    try:
        return compile_query(expression).search(_without_enums(data))
    except (ValueError, TypeError) as error:
        raise UsageError(f"--query: {error}") from None
