"""A file's text as it is compared: line endings and a byte order mark make no difference."""

import hashlib

from handrail_engine.tree.document import BOM, bom_of, decode


def as_stored(data: bytes, name: str) -> str:
    """A file's text, from which its bytes can be made again."""
    return bom_of(data) + decode(data, name)


def plain(stored: str) -> str:
    """The text without a byte order mark, and with LF line endings."""
    return stored.removeprefix(BOM).replace("\r\n", "\n")


def digest(text: str | None) -> str:
    """Stands for a plain text; empty for no file."""
    if text is None:
        return ""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def saved_like(model: str, stored: str) -> str:
    """A text with the line endings and byte order mark of the one that it replaces."""
    if _manner(model) == _manner(stored):
        return stored
    has_mark, has_crlf = _manner(model)
    text = plain(stored)
    if has_crlf:
        text = text.replace("\n", "\r\n")
    return BOM + text if has_mark else text


def _manner(stored: str) -> tuple[bool, bool]:
    return stored.startswith(BOM), stored.count("\r\n") * 2 > stored.count("\n")
