"""The tools of `request`, and the JSON that it prints for one that had to be judged."""

from typing import NamedTuple

from handrail_commands.framework.results import Report
from handrail_engine.protocol.reports import Outcome, ReportStatus


class Tool(NamedTuple):
    """`more` is whether it takes any other keys as its data."""

    about: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    more: bool = False


TOOLS = {
    "ha_get_state": Tool("One entity's state", ("entity_id",)),
    "ha_get_states": Tool("Every entity's state"),
    "ha_get_services": Tool("Every action, by domain"),
    "ha_get_history": Tool("One entity's states in the last 24 h", ("entity_id",)),
    "ha_get_logbook": Tool("The logbook of the last 24 h", (), ("entity_id",)),
    "ha_get_config": Tool("Home Assistant's settings"),
    "ha_call_service": Tool(
        "Call an action; other keys are its data", ("domain", "service"), ("entity_id",), more=True
    ),
    "ha_render_template": Tool("Render Jinja", ("template",)),
    "ha_fire_event": Tool("Fire an event; other keys are its data", ("event_type",), more=True),
}


def tool_result(outcome: Outcome) -> Report:
    """What the tool returned; for one that has not run, how it stands."""
    if outcome["status"] == ReportStatus.DONE:
        (result,) = outcome["results"] or [{}]
        return Report({"status": ReportStatus.DONE, "id": outcome["id"], **result})
    standing = {key: outcome[key] for key in ("status", "id", "title", "expires")}
    return Report({**standing, "next": f"gateway wait {outcome['id']}"}, is_open=True)
