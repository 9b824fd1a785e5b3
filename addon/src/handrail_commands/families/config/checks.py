"""Check and reload the config."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from handrail_commands.framework.command import WRITE_SECONDS, Arg, Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Look, Report
from handrail_commands.output.text import one_line
from handrail_commands.verbs.twin import HaVersion, twin_of
from handrail_engine.errors import HandrailError, RejectedError, UsageError
from handrail_engine.protocol.core import CheckConfig, ConfigCheck, ReloadConfig


class _Checked(ConfigCheck):
    """A check with its verdict."""

    valid: bool
    # The Core whose schemas the twin applied, if it did.
    twin: str | None
    total: int


@command("config check", Effect.READ, "config check", timeout=WRITE_SECONDS)
def check(ctx: Context, *, ha_version: HaVersion = "") -> Report:
    """Check the files on disk, including the faults that HA only logs while saying "valid".

    Exits 5 if HA would reject any part, or if a part can never work. With --exit-code, any
    finding exits 1. With --config-dir, HA's schemas are those of the twin.
    """
    if ha_version and not ctx.options.config_dir:
        raise UsageError("--ha-version needs --config-dir", "See `handrail update rehearse`.")
    reply = ctx.query(CheckConfig())
    twin_version = _add_twins_check(ctx, reply, ha_version) if ctx.options.config_dir else None
    items = reply["items"]
    valid = all(item["severity"] == "warning" for item in items)
    data: _Checked = {
        "valid": valid,
        "checked": reply["checked"],
        "twin": twin_version,
        "items": items,
        "total": len(items),
        "skipped": [],
    }
    code = 0 if valid or ctx.options.exit_code else RejectedError.exit_code
    return Report(
        data, _lines, reply["skipped"], findings=bool(items), exit_code=code, look=Look.PROSE
    )


def _add_twins_check(ctx: Context, reply: ConfigCheck, ha_version: str) -> str | None:
    """Add what Core's schemas reject, and return its version; or add why that is skipped."""
    from handrail_engine.protocol.twin import CopyForCheck
    from handrail_engine.twin.schemas import schema_findings

    try:
        copy = ctx.query(CopyForCheck())
        version, findings = schema_findings(twin_of(ctx, ha_version or copy["version"]), copy)
    except UsageError:
        raise
    except HandrailError as error:
        reply["skipped"].append({"source": "Home Assistant's schemas", "reason": error.message})
        return None
    reply["items"] = [*findings, *reply["items"]]
    return version


def _lines(data: _Checked) -> Iterator[str]:
    errors = [item for item in data["items"] if item["severity"] != "warning"]
    if errors and all(item["code"] for item in errors):
        yield "The config is not valid: part of it can never work."
    elif errors:
        yield "The config is not valid."
    elif data["checked"]:
        yield "The config is valid."
    elif data["twin"]:
        yield (
            f"No fault found by the schemas of Home Assistant {data['twin']}."
            " Those of device and custom integrations were not checked."
        )
    else:
        yield "The YAML parses. Home Assistant has not checked it."
    for item in data["items"]:
        place = ""
        if item["file"] and (item["code"] or item["file"] not in item["message"]):
            place = f"{item['id']}: "
        yield one_line(f"{item['severity']}: {place}{item['message']}")


@command("config reload", Effect.ACTION, "config reload", "config reload automation script")
def reload(
    _ctx: Context,
    domains: Annotated[Sequence[str], Arg("which; by default all", metavar="DOMAIN")] = (),
    *,
    force: Annotated[
        bool, "reload as written, even what is unchanged, and even if a fault would drop something"
    ] = False,
) -> Change:
    """Check the files, then have HA load them; for edits that were not made with Handrail."""
    return Change([ReloadConfig(domains=[domain.lower() for domain in domains], force=force)])
