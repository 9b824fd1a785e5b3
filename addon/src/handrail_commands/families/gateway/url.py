"""MCP under Home Assistant's own URL and login."""

from collections.abc import Iterator

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Look, Report
from handrail_engine.protocol.gateway import GetHaUrl, HaUrl, SetHaUrl


@command("gateway url on", Effect.ACTION, "gateway url on")
def turn_on(ctx: Context) -> Change:
    """Let assistants connect with Home Assistant's own URL and login, and print that URL.

    That login is the user's whole login: approvals bind the model, not the assistant's provider.
    """
    return Change(
        [SetHaUrl(on=True)], render=lambda results: _lines(ctx, results[0]), is_prose=True
    )


@command("gateway url off", Effect.ACTION, "gateway url off")
def turn_off(_ctx: Context) -> Change:
    """Stop serving MCP under Home Assistant's URL, and withdraw what its users have waiting."""
    advice = "An assistant keeps its login until you delete that under Profile > Security."
    return Change([SetHaUrl(on=False)], render=lambda _: [advice], is_prose=True)


@command("gateway url show", Effect.READ, "gateway url show")
def show(ctx: Context) -> Report:
    """Say whether assistants can connect with Home Assistant's URL and login, and at which URL."""
    standing = ctx.query(GetHaUrl())
    return Report(
        standing,
        lambda shown: _lines(ctx, shown),
        findings=bool(standing["problems"]),
        warnings=standing["warnings"] if standing["on"] else (),
        look=Look.PROSE,
    )


def _lines(ctx: Context, standing: HaUrl) -> Iterator[str]:
    if not standing["available"]:
        yield "Off; it needs Supervisor. Use `handrail gateway agent add NAME` instead."
        return
    if not standing["on"]:
        yield "Off. To turn it on: handrail gateway url on"
        return
    url = standing["url"] or f"{ctx.home_url}{standing['path']}"
    yield f"Paste this URL into the assistant, and log in as an administrator: {url}"
    for problem in standing["problems"]:
        yield f"problem: {problem}"
    yield from standing["notes"]
