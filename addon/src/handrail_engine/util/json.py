"""JSON as Handrail passes it around."""

import json
from typing import Any

Json = dict[str, Any]


def encode(value: Any) -> str:
    """JSON for the wire; YAML's dates become ISO text."""
    return json.dumps(value, separators=(",", ":"), default=_plain)


def readable(value: Any) -> str:
    """JSON for a person: every letter as it is, and an escape for what cannot be seen."""
    text = json.dumps(value, separators=(",", ":"), default=_plain, ensure_ascii=False)
    return "".join(char if char.isprintable() else encode(char)[1:-1] for char in text)


def _plain(value: Any) -> Any:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
