"""Try an update of Core on the twin first."""

from collections.abc import Iterator
from typing import Annotated

from handrail.context import ClientContext
from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.results import Look, Report
from handrail_commands.verbs.twin import TWIN_SECONDS, twin_of
from handrail_engine.errors import RefusedError, UsageError
from handrail_engine.protocol.twin import CopyForRehearsal, Rehearsal


@command(
    "update rehearse",
    Effect.READ,
    "update rehearse --to 2026.12",
    "update rehearse --config-dir . --from 2026.4 --to 2026.12",
    timeout=TWIN_SECONDS,
)
def rehearse(
    ctx: ClientContext,
    *,
    to: Annotated[str, Arg("the new Core; by default the newest", metavar="VERSION")] = "",
    from_: Annotated[str, Arg("the old Core; by default the home's", metavar="VERSION")] = "",
) -> Report:
    """Boot the config on two versions of Core, and list what is lost, differs or is deprecated.

    It runs in the twin, so device integrations and custom integrations are not covered.
    """
    if not ctx.options.config_dir and ctx.is_agent:
        raise RefusedError("An agent may not rehearse an update", "Ask an administrator to run it.")
    source = ctx.query(CopyForRehearsal())

    from handrail_engine.twin import rehearsal
    from handrail_engine.twin.installs import Installs, month_of, user_cache

    old_version = from_ or source["copy"]["version"]
    if not old_version:
        raise UsageError("The folder does not say which Core it is for", "Give --from VERSION.")
    new_version = to or source["offered"] or Installs(user_cache()).install(None, ctx.host.announce)
    if month_of(new_version) < month_of(old_version):
        raise UsageError(
            f"{new_version} is older than {old_version}",
            "Core does not read what a newer one has stored, so only an update can be rehearsed.",
        )
    report = rehearsal.rehearse(twin_of(ctx, old_version), twin_of(ctx, new_version), source)
    return Report(
        report, _lines, report["skipped"], findings=bool(report["items"]), look=Look.PROSE
    )


def _lines(report: Rehearsal) -> Iterator[str]:
    if report["from"] == report["to"]:
        yield f"The config is on Home Assistant {report['to']} already: nothing was compared."
        return
    counts = []
    for change in ("lost", "different", "deprecated"):
        if count := sum(item["change"] == change for item in report["items"]):
            counts.append(f"{count} {change}")  # noqa: PERF401
    yield (
        f"From {report['from']} to {report['to']}: {', '.join(counts) or 'no difference found'}."
        f" Compared {report['entities']} entities, and {report['automations']} automations"
        " run once each."
    )
    yield report["not_covered"]
    for item in report["items"]:
        place = f" ({item['file']}:{item['line']})" if item["file"] else ""
        yield f"{item['change']}: {item['id']}{place}: {item['message']}"
