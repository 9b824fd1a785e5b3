"""The rules by which the gateway allows, asks and denies."""

from collections.abc import Iterator
from typing import Annotated

from handrail_commands.framework.command import Arg, Effect, FileText, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Look, RawText, Report
from handrail_engine.errors import UsageError
from handrail_engine.protocol.gateway import GetPolicy, GetVerdict, PolicyVerdict, SetPolicy
from handrail_engine.protocol.requests import Where


@command("gateway policy show", Effect.READ, "gateway policy show")
def show(ctx: Context) -> RawText:
    """Print the policy."""
    return RawText(ctx.query(GetPolicy()))


@command("gateway policy set", Effect.CHANGE, "gateway policy set -f policy.yaml --confirm")
def set_policy(
    _ctx: Context,
    *,
    file: Annotated[FileText, Arg("the policy; - reads stdin", ("-f",), "FILE")],
    force: Annotated[bool, "accept names that fit nothing in this home"] = False,
) -> Change:
    """Replace the policy. An unknown key, or a name that fits nothing, is an error."""
    return Change([SetPolicy(text=file, force=force)])


@command(
    "gateway policy test",
    Effect.READ,
    "gateway policy test 'svc call light.turn_on area_id=hall' --agent claude",
)
def try_out(
    ctx: Context,
    line: Annotated[str, "a change or action, as an agent would type it"],
    *,
    agent: Annotated[str, Arg("judge it for this agent", metavar="NAME")] = "",
    file: Annotated[FileText | None, Arg("try this policy instead", ("-f",), "FILE")] = None,
) -> Report:
    """Say what the policy would decide and why, and all that the command would reach."""
    from handrail_commands.dispatch.parser import parse_line
    from handrail_commands.dispatch.runner import call
    from handrail_commands.framework.invocation import Invocation

    parsed = parse_line(ctx.commands, line)
    made = None
    if isinstance(parsed, Invocation) and parsed.command.effect in (Effect.CHANGE, Effect.ACTION):
        ctx.options.dry_run = True  # so that an action that only reads is judged, not run
        made = call(parsed, ctx, ctx.host)
    if not isinstance(made, Change):
        raise UsageError("The policy judges only changes and actions", "Put the line in quotes.")
    verdict: PolicyVerdict
    if made.runs_in is Where.CLIENT_ONLY:
        verdict = {"decision": "deny", "reasons": ["That is out of every agent's reach"]}
    else:
        verdict = ctx.query(GetVerdict(agent=agent, edits=made.to_wire(), text=file))
    return Report(verdict, _verdict, findings=verdict["decision"] != "allow", look=Look.PROSE)


def _verdict(verdict: PolicyVerdict) -> Iterator[str]:
    yield verdict["decision"]
    for reason in verdict["reasons"]:
        yield f"because: {reason}"
    for flag in verdict.get("flags", ()):
        yield f"unresolved: {flag}"
    for target in verdict.get("targets", ()):
        yield f"reaches: {target}"
