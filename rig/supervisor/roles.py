"""Who may call what: Core everything, an app what its config.yaml asks for."""

import re
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler

from rig.supervisor.apps import App
from rig.supervisor.state import SUPERVISOR

# These check their own credential, or need none.
_UNGUARDED = r"/core/api/.*|/core/websocket|/supervisor/ping|/ingress/[-\w]+/.*"
_ANY_APP = r"/info|/addons/self/(?!security|update)[^/]+|/addons/self/options/config|/discovery.*"
_CORE_ONLY = r"/ingress/(session|validate_session)"
# A path or query that looks like an attack is refused, also on its way through ingress.
_SUSPECT = re.compile(
    r"proc/self/environ|<.*script.*>|\.\./|\w=/[\w.]/|union.*select.*\(|union.*all.*select"
    r"|concat.*\(",
    re.IGNORECASE,
)
_INFO = r"/.+/info"
_ROLES = {
    "default": _INFO,
    "homeassistant": rf"{_INFO}|/core/.+",
    "backup": rf"{_INFO}|/backups.*",
    "manager": (
        rf"{_INFO}|/addons(/[^/]+/(?!security).+|/reload)?"
        r"|/(backups|mounts|store).*|/(core|host|jobs|network|os|resolution|supervisor)/.+"
    ),
    "admin": r".*",
}


def bearer(request: web.Request) -> str:
    """The Supervisor token a request carries, or an empty string."""
    header = request.headers.get("X-Supervisor-Token") or request.headers.get("Authorization", "")
    return header.rpartition(" ")[2]


def caller(request: web.Request) -> App | None:
    """The calling app; behind `guard`, None means Core."""
    return request.app[SUPERVISOR].app_with_token(bearer(request))


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """400 for a suspect URL, 401 without a token, 403 beyond the caller's role."""
    path, token = request.path, bearer(request)
    if _SUSPECT.search(unquote(path)) or _SUSPECT.search(unquote(request.query_string)):
        raise web.HTTPBadRequest
    if re.fullmatch(_UNGUARDED, path) or token == request.app[SUPERVISOR].core_token:
        return await handler(request)
    if not token:
        raise web.HTTPUnauthorized
    if (app := caller(request)) is None:
        raise web.HTTPForbidden
    by_role = app.config.get("hassio_api") and re.fullmatch(_ROLES[app.role], path)
    if not (by_role or re.fullmatch(_ANY_APP, path)):
        raise web.HTTPForbidden
    reads_discovery = request.method == "GET" and path.startswith("/discovery")
    if reads_discovery or re.fullmatch(_CORE_ONLY, path):
        raise web.HTTPUnauthorized
    return await handler(request)
