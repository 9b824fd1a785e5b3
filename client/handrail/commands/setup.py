"""Connect to a home: test the URL and token, and write a private .env."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from handrail.context import ClientContext
from handrail.transport.connection import Connection
from handrail.transport.instance import ENV_FILE, Instance, clean_token, clean_url, refuse_downgrade
from handrail_commands.framework.command import Arg, Effect, command
from handrail_commands.framework.results import Look, Report
from handrail_engine.errors import RefusedError, UnreachableError, UsageError
from handrail_engine.util.json import Json


@command(
    "setup",
    Effect.LOCAL,
    "setup",
    "setup --dir ~/.handrail/default --url https://home.example.org --token -",
)
def setup(
    ctx: ClientContext,
    *,
    url: Annotated[str, "Home Assistant's URL"] = "",
    token: Annotated[str, "an admin's long-lived token; - reads stdin"] = "",
    companion_url: Annotated[str, Arg("the add-on's own URL, without ingress", (), "URL")] = "",
    plain_http: Annotated[
        bool, "allow an http:// add-on beside an https:// HA, as in a VPN"
    ] = False,
    ca_file: Annotated[Path | None, Arg("a private CA's certificate", (), "FILE")] = None,
    force: Annotated[bool, "replace the settings in an existing .env"] = False,
) -> Report:
    """Connect to a home: test the URL and token, and write a private .env.

    It goes into the current folder, or --dir. At a terminal it asks for what is not given.
    """
    from handrail.transport.probe import probe_addon, probe_core

    host = ctx.host
    folder = host.path(ctx.options.dir or ".").resolve()
    if (folder / ENV_FILE).exists() and not force:
        raise RefusedError(f"{folder / ENV_FILE} exists", "Add --force to replace its settings.")
    if not host.interactive and not (url and token):
        raise UsageError("Give --url and --token", "`--token -` reads the token from stdin.")
    # People paste the address of a dashboard; HA itself is always at the root.
    parts = urlsplit(clean_url(url or host.ask("Home Assistant URL"), "The URL"))
    if token in ("", "-"):
        token = host.ask("Long-lived token (HA profile, Security)", secret=True)
    instance = Instance(
        folder,
        f"{parts.scheme}://{parts.netloc}",
        clean_token(token, "The token"),
        companion_url=companion_url and clean_url(companion_url, "--companion-url"),
        ca_file=str(ca_file.resolve()) if ca_file else "",
        companion_plain=plain_http,
    )
    refuse_downgrade(instance, "add --plain-http")
    connection = Connection(instance, cache=False)
    connection.begin(ctx.seconds)
    core = probe_core(connection)
    try:
        core |= probe_addon(connection, core)
    except UnreachableError as error:
        core |= {"addon": None, "addon_problem": error.to_json()}
    _write(instance)
    if "path" in connection.ingress.known:  # so that the first read needs no discovery
        Connection(instance).ingress.remember(**connection.ingress.known)
    return Report({"env": str(folder / ENV_FILE), **core}, _lines, look=Look.PROSE)


def _write(instance: Instance) -> None:
    """Keep the lines of an existing file that are not ours."""
    import io

    from dotenv.parser import parse_stream

    from handrail_engine.util.disk import write_atomic

    ours = {
        "HA_URL": instance.url,
        "HA_TOKEN": instance.token,
        "COMPANION_URL": instance.companion_url,
        "COMPANION_PLAIN_HTTP": "true" if instance.companion_plain else "",
        "HA_CA_FILE": instance.ca_file,
        **dict.fromkeys(("COMPANION_SLUG", "GATEWAY_URL", "GATEWAY_TOKEN"), ""),
    }
    path = instance.folder / ENV_FILE
    instance.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    kept = ""
    if path.exists():
        old = path.read_text("utf-8-sig", "ignore").replace("\0", "")
        for line in parse_stream(io.StringIO(old)):
            if (line.key or "").upper() not in ours:
                kept += line.original.string
    lines = [kept.rstrip("\n")] if kept.strip() else []
    lines += [f"{key}={_quoted(value)}" for key, value in ours.items() if value]
    if path.exists():
        path.chmod(0o600)
    write_atomic(path.resolve(), "\n".join([*lines, ""]).encode(), mode=0o600)


def _quoted(value: str) -> str:
    if not set(value) & set(" #'\"\\$"):
        return value
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _lines(data: Json) -> Iterator[str]:
    yield f"Connected to {data['home']} (Home Assistant {data['core']}) as {data['user']}."
    if problem := data.get("addon_problem"):
        yield f"{problem['message']}. {problem['hint']}"
        if problem["code"] != "version_mismatch":
            yield "Without the add-on, reads work, but the YAML files cannot be reached."
    else:
        yield f"Found the add-on, version {data['addon']}."
    yield f"Wrote {data['env']}. It holds the token: keep it out of git."
