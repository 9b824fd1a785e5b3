"""Walk the way from the client to the add-on, to name the first thing that is wrong."""

from handrail_engine import __version__
from handrail_engine.errors import AuthError, UnreachableError
from handrail_engine.util.json import Json

from .addon import which_to_update
from .connection import Connection


def probe_core(connection: Connection) -> Json:
    """Core's version and the token's user."""
    ha = connection.ha
    config = ha.send("get_config")
    user = ha.send("auth/current_user")
    core = config.result()
    who = user.result()
    return {
        "url": connection.instance.url,
        "home": core["location_name"],
        "core": core["version"],
        "user": who["name"],
        "admin": who["is_admin"],
    }


def probe_addon(connection: Connection, core: Json) -> Json:
    """The add-on's version and route. Raises an error whose code says what is wrong."""
    instance = connection.instance
    if core.get("admin") is False and not instance.gateway:
        raise AuthError(
            f"{core['user']} is not an administrator",
            "Use an administrator's token, or give an agent a gateway token.",
            code="not_admin",
        )
    status = connection.companion.call("/api/status")
    if status["version"] != __version__:
        raise UnreachableError(
            "The add-on and this command have different versions",
            which_to_update(status["version"]),
            code="version_mismatch",
        )
    slug = None
    if instance.gateway:
        route = "gateway"
    elif instance.companion_url:
        route = instance.companion_url
    else:
        route = "ingress"
        slug = connection.ingress.known.get("slug")
    return {
        "addon": status["version"],
        "route": route,
        "slug": slug,
        "rescue": None if status["core"] else "Core is away; only files and the journal work",
    }
