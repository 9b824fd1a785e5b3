"""Admit an agent to the gateway."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from handrail.context import ClientContext
from handrail.transport.instance import ENV_FILE, clean_url
from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.results import Change, RawText
from handrail_commands.verbs.arguments import AgentName
from handrail_engine.errors import HandrailError, RefusedError, UsageError
from handrail_engine.protocol.gateway import AddAgent, AgentSetup, PrepareAgent
from handrail_engine.protocol.reports import Outcome


@command(
    "gateway agent add",
    Effect.ACTION,
    "gateway agent add claude --out ./claude-home",
    "gateway agent add cursor",
)
def add(
    ctx: ClientContext,
    name: AgentName,
    *,
    out: Annotated[Path | None, Arg("write a .env into this folder", metavar="DIR")] = None,
    url: Annotated[str, "where the agent reaches the gateway"] = "",
) -> Change:
    """Admit an agent, and print the lines that connect common MCP clients.

    The add-on stores only the token's hash. With --out, the token goes into a ready .env and is
    not printed.
    """
    instance = ctx.connection.instance
    setup = ctx.query(
        PrepareAgent(
            host=urlsplit(instance.companion_url or instance.url).hostname or "",
            is_direct=bool(instance.companion_url),
            url=url and clean_url(url, "--url"),
        )
    )
    step = AddAgent(name=name, digest=setup["digest"])
    if out is None:
        return Change([step], answer=partial(_with_token, setup))
    path = out / ENV_FILE
    if path.exists() or path.is_symlink():
        raise RefusedError(f"{path} exists", "Give the agent a folder of its own.")
    lines = [f"Wrote {path}, for the gateway at {setup['url']}. TOKEN below is its GATEWAY_TOKEN."]
    lines += [line.replace(setup["token"], "TOKEN") for line in _instructions(setup)]
    return Change([step], render=lambda _: lines, meanwhile=partial(_written, path, setup))


def _instructions(setup: AgentSetup) -> Iterator[str]:
    yield from setup["notes"]
    for client in setup["clients"]:
        yield f"\n{client['name']}:\n{client['text']}"


def _with_token(setup: AgentSetup, outcome: Outcome) -> RawText:
    lines = [f"Done: {outcome['title']}", "Its token is shown only now.", *_instructions(setup)]
    return RawText("\n".join(lines) + "\n", {**outcome, **setup})


@contextmanager
def _written(path: Path, setup: AgentSetup) -> Iterator[None]:
    """The file comes first, so that no agent is admitted whose token is lost."""
    from handrail_engine.util.disk import write_atomic

    text = f"GATEWAY_URL={setup['url']}\nGATEWAY_TOKEN={setup['token']}\n"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomic(path, text.encode(), mode=0o600)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}") from None
    try:
        yield
    except HandrailError as error:
        if error.code not in ("timeout", "outcome_unknown"):
            path.unlink()
        raise
