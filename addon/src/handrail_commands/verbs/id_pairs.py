"""The OLD and NEW of `ent rename` and `ref replace`: two arguments, or a file of many."""

import json
import re
from typing import Annotated

from handrail_commands.framework.command import Arg, FileText
from handrail_engine.errors import LimitError, UsageError

MAX_PAIRS = 30_000
_LINES_SHOWN = 200
MapFile = Annotated[FileText | None, Arg("many, an `OLD: NEW` or `OLD,NEW` a line", (), "FILE")]
AllowPartial = Annotated[bool, "go ahead although some references cannot be read or moved"]
_GAP = re.compile(r"""(?:->|=>|[\s,;:|=→"'`“”‘’{}])+""")  # noqa: RUF001
_FILLERS = ("entity", "id", "name")
_ID = re.compile(r"[a-z_][a-z0-9_]*\.\w+", re.IGNORECASE)


def id_pairs(old: str | None, new: str | None, text: str | None) -> list[tuple[str, str]]:
    """The pairs that a command was given."""
    if text is None and old and new:
        return [(old, new)]
    if text is None or old:
        raise UsageError("Give OLD and NEW, or --map FILE")
    pairs = None
    if text.lstrip().startswith("{"):
        pairs = _json(text)
    if pairs is None:
        pairs = _lines(text)
    if not pairs:
        raise UsageError("The map holds no pair of entity ids")
    if len(pairs) > MAX_PAIRS:
        raise LimitError(f"A map takes at most {MAX_PAIRS:,} pairs")
    return sorted((before.strip().lower(), after.strip().lower()) for before, after in pairs)


def _json(text: str) -> list[list[str]] | None:
    try:
        pairs = json.loads(text, object_pairs_hook=list)
    except ValueError:
        return None
    if not all(isinstance(new, str) for _, new in pairs):
        raise UsageError("Each value in the map must be an entity id")
    return [list(pair) for pair in pairs]


def _lines(text: str) -> list[list[str]]:
    """The pairs of a list or table. Words before them are a header, which may swap the order."""
    pairs: list[list[str]] = []
    bad_lines = []
    order = 1
    for number, line in enumerate(text.splitlines(), 1):
        words = [word for word in _GAP.split(line.partition("#")[0]) if word.strip("-.")]
        ids = [word for word in words if _ID.fullmatch(word)]
        if line.lstrip().startswith("{") and words == ids and not len(ids) % 2:
            pairs += map(list, zip(ids[::2], ids[1::2], strict=True))
        elif len(ids) == 2:
            pairs.append(ids[::order])
        elif len(words) == 2 and ids == words[:1] and order == 1:
            pairs.append(words)
        elif ids or (words and pairs):
            bad_lines.append(
                f"Line {number} of the map is not an old id and a new id: {line.strip()[:80]}"
            )
        elif words:
            order = _order(number, words)
    if bad_lines:
        raise UsageError("\n".join(bad_lines[:_LINES_SHOWN]))
    return pairs


def _order(number: int, header: list[str]) -> int:
    """-1 if a header names the new id first."""
    words = " ".join(header).lower().replace("_", " ").split()
    names = [word for word in words if word not in _FILLERS]
    if names[:2] in (["new", "old"], ["to", "from"], ["after", "before"], ["new", "current"]):
        return -1
    if "new" in names and "old" in names and names.index("new") < names.index("old"):
        raise UsageError(
            f"Line {number} of the map may mean that the new id is first", "Write old,new."
        )
    return 1
