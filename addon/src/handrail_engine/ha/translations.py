"""The texts that Home Assistant's own pages show."""

from collections.abc import Sequence

from handrail_engine.util.json import Json

from .api import HA


def translations(ha: HA, category: str, domains: Sequence[str]) -> Json:
    """These integrations' English texts by key. A Core without its frontend has none."""
    if not domains:
        return {}
    reply = ha.send(
        "frontend/get_translations", language="en", category=category, integration=list(domains)
    )
    return dict(reply.result_or({}, "unknown_command").get("resources", {}))
