"""Core's version, and how much needs attention."""

from collections.abc import Iterator

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Look, Report
from handrail_commands.verbs.views import without
from handrail_engine.protocol.health import GetHealth, Health


@command("health", Effect.READ, "health", "health --exit-code")
def health(ctx: Context) -> Report:
    """Show Core's version and state, and count errors, repairs and unavailable entities."""
    reply = ctx.query(GetHealth())
    return Report(
        without(reply, "skipped"),
        _lines,
        reply["skipped"],
        findings=not reply["ok"],
        look=Look.PROSE,
    )


def _lines(data: Health) -> Iterator[str]:
    yield f"{data['name']}: Home Assistant {data['version']}, {data['state']}"
    if data["recovery_mode"]:
        yield "It is in recovery mode: it runs none of the config, so these counts say little."
    elif data["safe_mode"]:
        yield "It is in safe mode: it has loaded no custom integration."
    yield (
        f"entities: {data['entities']} ({data['unavailable']} unavailable);"
        f" automations: {data['automations']} ({data['unavailable_automations']} unavailable)"
    )
    yield (
        f"errors: {data['errors']}; warnings: {data['warnings']};"
        f" repairs: {data['repairs']}; updates: {data['updates']}"
    )
    yield f"time zone: {data['time_zone']}; recorder: {data.get('recorder_state', 'not told')}"
    if data["failed_integrations"]:
        yield f"failed integrations: {', '.join(data['failed_integrations'])}"
    if data["restart_required"]:
        yield "A restart is required."
    if not data["ok"]:
        yield "For the causes: handrail doctor"
