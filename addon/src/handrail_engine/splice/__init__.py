"""Edits YAML by splicing its text, so that all else keeps its bytes. It never writes."""

from .creation import create
from .entries import assign_ids, delete, replace
from .moving import move
from .proof import TextEdit
from .secrets import set_secret
from .undo import restore, restore_all
from .values import set_value, unset_value

__all__ = [
    "TextEdit",
    "assign_ids",
    "create",
    "delete",
    "move",
    "replace",
    "restore",
    "restore_all",
    "set_secret",
    "set_value",
    "unset_value",
]
