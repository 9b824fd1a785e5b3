"""Which secrets file answers a `!secret`: that of its own folder, or else of one above it."""

import posixpath
from collections.abc import Collection, Mapping
from typing import Any

from handrail_engine.util.masking import leaves

from .values import Tag


def secrets_in(value: Any) -> list[str]:
    """The names of the secrets in plain data."""
    tags = [leaf for leaf in leaves(value) if isinstance(leaf, Tag)]
    return list(dict.fromkeys(tag.value for tag in tags if tag.name == "!secret"))


def source_of(secret: str, file: str, secrets: Mapping[str, Collection[str]]) -> str | None:
    """The secrets file from which a file gets this secret; None if there is none."""
    folder = file
    while folder:
        folder = posixpath.dirname(folder)
        candidate = posixpath.join(folder, "secrets.yaml")
        if secret in secrets.get(candidate, ()):
            return candidate
    return None
