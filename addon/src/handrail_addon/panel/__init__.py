"""The page behind "Open Web UI". Its files are public; all that it shows needs an admin's token."""

import re
from pathlib import Path

from aiohttp import web

_HEADERS = {
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        " font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FOLDER = Path(__file__).with_name("static")
_NAMES = "|".join(re.escape(path.name) for path in _FOLDER.iterdir() if path.suffix in _TYPES)

panel = web.RouteTableDef()


@panel.get(f"/{{file:(?:{_NAMES})?}}", name="panel")
async def static(request: web.Request) -> web.FileResponse:
    """One of the panel's files."""
    path = _FOLDER / (request.match_info["file"] or "index.html")
    kind = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"}
    return web.FileResponse(path, headers=_HEADERS | kind)
