"""Administrators who reach the gateway through Home Assistant's own login. Each is an agent."""

import re

from handrail_addon.auth.ha_tokens import has_admin_rights
from handrail_engine.errors import AuthError
from handrail_engine.util.json import Json

from .gateway import Gateway

# No agent with a token can have such a name.
PREFIX = "ha:"
_NAME_LENGTH = 29


async def agent_of_user(gateway: Gateway, user_id: object) -> str:
    """The agent of a user who is an administrator at this moment.

    Core checks that too, but its owner can publish these tools to other users.
    """
    for user in await admins(gateway):
        if user["id"] == user_id:
            return _admitted(gateway, user)
    raise AuthError("Only an administrator of Home Assistant may use Handrail", code="not_admin")


async def admit_admins(gateway: Gateway) -> None:
    """Name every administrator now, so that a policy can speak of them before their first call."""
    for user in await admins(gateway):
        _admitted(gateway, user)


async def revoke_users(gateway: Gateway) -> None:
    """End the access of them all, and withdraw what they have waiting."""
    for name in user_agents(gateway):
        await gateway.revoke(name)


def user_agents(gateway: Gateway) -> list[str]:
    """The names of these agents."""
    return [name for name in gateway.agents.names() if name.startswith(PREFIX)]


async def admins(gateway: Gateway) -> list[Json]:
    """The people who are administrators at this moment."""
    users = await gateway.addon.link.ask("config/auth/list")
    people = [user for user in users if user["is_active"] and not user["system_generated"]]
    return list(filter(has_admin_rights, people))


def _admitted(gateway: Gateway, user: Json) -> str:
    """A user keeps their first name, so that rules and requests stay theirs after a rename."""
    # It stands where a token's hash would, and no hash looks like it.
    key = f"user:{user['id']}"
    if name := gateway.agents.with_digest(key):
        return name
    words = re.findall(r"\w+", (user["name"] or "user").lower())
    name = PREFIX + "-".join(words)[:_NAME_LENGTH]
    if name in gateway.agents.names():
        name += f"-{user['id'][:6]}"
    # The restore that suspended the others may also have turned this way in on again.
    others = user_agents(gateway)
    is_closed = bool(others) and not any(map(gateway.admits, others))
    gateway.agents.add(name, key, "Home Assistant's login", suspended=is_closed)
    return name
