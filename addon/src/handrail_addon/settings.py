"""How the add-on was started: flags, environment and the options that Supervisor wrote."""

import argparse
import json
import os
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail_engine import __version__
from handrail_engine.errors import HandrailError


@dataclass(frozen=True)
class Settings:
    """Under Supervisor `supervisor_token` is set; standalone, `ha_url` and `ha_token` are."""

    config_dir: Path
    data_dir: Path
    host: str
    port: int
    gateway_port: int
    supervisor_url: str
    core_host: str
    ingress_peer: str
    supervisor_token: str
    ha_url: str
    ha_token: str
    options: dict[str, Any]
    tls: ssl.SSLContext | None = None


def server_tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """What a port needs to speak HTTPS."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        files = f"{certificate} with {key}" if key else certificate
        raise HandrailError(f"cannot use {files}: {error.strerror}") from None
    return context


def read_settings(argv: Sequence[str] | None = None) -> Settings:
    """Read them, or exit with what is missing."""
    parser = argparse.ArgumentParser(
        prog="handrail-addon",
        description="The Handrail add-on. Beside HA Container, set HA_URL and HA_TOKEN.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--version", action="version", version=__version__)
    add("--config-dir", type=Path, default="/config", help="HA's config folder")
    add("--data-dir", type=Path, default="/data", help="private state, and options.json")
    add("--host", default="0.0.0.0", help="address to listen on")  # noqa: S104
    add("--port", type=int, default=8099, help="port of the add-on's API")
    add("--certfile", type=Path, help="serve that API over HTTPS, with this certificate")
    add("--keyfile", type=Path, help="the certificate's key, if that is in a file of its own")
    add("--gateway-port", type=int, default=8098, help="port of the approval gateway")
    add("--supervisor-url", default="http://supervisor", help="Supervisor's API")
    add("--core-host", default="homeassistant", help="Core's host name under Supervisor")
    add("--ingress-peer", default="172.30.32.2", help="the address that ingress comes from")
    args = parser.parse_args(argv)
    supervisor_token, ha_url, ha_token = (
        os.environ.get(name, "").strip() for name in ("SUPERVISOR_TOKEN", "HA_URL", "HA_TOKEN")
    )
    if not supervisor_token and not (ha_url and ha_token):
        parser.error("without Supervisor, set HA_URL and HA_TOKEN (an administrator's)")
    if not args.config_dir.is_dir():
        parser.error(f"{args.config_dir} is not a folder; give HA's config folder as --config-dir")
    path = args.data_dir / "options.json"
    try:
        args.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        options = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {path}: {error}")
    flags = vars(args)
    certificate, key = flags.pop("certfile"), flags.pop("keyfile")
    if key and not certificate:
        parser.error("--keyfile needs --certfile")
    try:
        tls = server_tls(certificate, key) if certificate else None
    except HandrailError as error:
        parser.error(error.message)
    return Settings(
        **flags,
        tls=tls,
        supervisor_token=supervisor_token,
        ha_url=ha_url.rstrip("/"),
        ha_token=ha_token,
        options=options,
    )
