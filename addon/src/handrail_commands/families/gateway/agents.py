"""The agents that the gateway admits."""

from handrail_commands.framework.command import Effect, command
from handrail_commands.framework.context import Context
from handrail_commands.framework.results import Change, Listing
from handrail_commands.verbs.arguments import AgentName
from handrail_engine.protocol.gateway import ListAgents, ResumeAgent, RevokeAgent


@command("gateway agent ls", Effect.READ, "gateway agent ls")
def ls(ctx: Context) -> Listing:
    """List the agents, with their open requests and the time of their last."""
    columns = ["id", "added", "added_by", "open", "time"]
    agents = ctx.query(ListAgents())
    if any(agent["suspended"] for agent in agents):
        columns.insert(1, "suspended")
    return Listing(agents, columns, empty="No agents.")


@command("gateway agent resume", Effect.ACTION, "gateway agent resume claude")
def resume(_ctx: Context, name: AgentName) -> Change:
    """Let an agent in again that was suspended when the add-on was restored from a backup."""
    return Change([ResumeAgent(name=name)])


@command("gateway agent revoke", Effect.ACTION, "gateway agent revoke claude")
def revoke(_ctx: Context, name: AgentName) -> Change:
    """End an agent's access at once, and withdraw what it has waiting."""
    return Change([RevokeAgent(name=name)])
