"""Doubts about a request that was judged by files which Home Assistant may not be running."""

from handrail_engine.changes.in_effect import is_in_effect
from handrail_engine.home import Home

from .deed import Deed

_TEMPLATES = (
    "The template entities in the files may not be those that Home Assistant runs, so this may set"
    " off more than is listed. `handrail config reload template` settles that."
)


def unloaded_templates(home: Home, deeds: list[Deed]) -> list[str]:
    """A template that only HA still has can run steps on any change, so every call is in doubt."""
    acts = any(deed.kind in ("call", "event") for deed in deeds)
    return [_TEMPLATES] if acts and not is_in_effect(home, "template") else []
