"""An instance: the folder whose `.env` says which home to talk to."""

import io
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from dotenv import dotenv_values

from handrail_engine.errors import UsageError

ENV_FILE = ".env"
MAX_ENV_BYTES = 2**20
_SETUP = "Run `handrail setup`, or point --dir or HANDRAIL_DIR at an instance folder."


class Instance(NamedTuple):
    """Behind a gateway, `url` and `token` are the gateway's, which is the companion too."""

    folder: Path
    url: str
    token: str
    companion_url: str = ""
    companion_slug: str = ""
    ca_file: str = ""
    gateway: bool = False
    # The user vouches for the way to a plain `companion_url`, such as a VPN.
    companion_plain: bool = False

    @property
    def state_dir(self) -> Path:
        """Where the client keeps this instance's cache and journal."""
        return self.folder / ".handrail"


def homes_root() -> Path:
    """The folder that holds an instance folder per home."""
    return Path.home() / ".handrail"


def find_instance(folder: str | None) -> Instance:
    """The instance in `--dir`, HANDRAIL_DIR, the current folder or a parent, or the default."""
    if chosen := folder or os.environ.get("HANDRAIL_DIR"):
        return load_instance(Path(chosen).expanduser())
    here = Path.cwd()
    for candidate in (here, *here.parents):
        if is_instance(candidate):
            return load_instance(candidate)
    if (homes_root() / "default" / ENV_FILE).is_file():
        return load_instance(homes_root() / "default")
    raise UsageError("No home is set up here", _SETUP, code="no_instance")


def is_instance(folder: Path) -> bool:
    """Whether a folder's `.env` is meant for Handrail rather than for some other program.

    One that is, but is broken, must fail: passing over it would reach another home.
    """
    path = folder / ENV_FILE
    if not path.is_file():
        return False
    text = _read(path).replace(b"\0", b"").upper()
    return any(key in text for key in (b"HA_URL", b"HA_TOKEN", b"GATEWAY_TOKEN"))


def read_env(folder: Path) -> dict[str, str]:
    """The settings in a folder's `.env`, keys in upper case."""
    path = folder / ENV_FILE
    try:
        text = _read(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text", "Save it again as UTF-8.") from None
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {key.upper(): value.strip() for key, value in values.items() if value}


def load_instance(folder: Path) -> Instance:
    """Read and check a folder's `.env`."""
    env = read_env(folder)
    path = folder / ENV_FILE
    gateway = "GATEWAY_URL" in env or "GATEWAY_TOKEN" in env
    if gateway and "HA_TOKEN" in env:
        raise UsageError(
            f"{path} has both HA_TOKEN and a gateway",
            "Keep one: an agent behind the gateway must not hold an HA token.",
        )
    prefix = "GATEWAY" if gateway else "HA"
    if missing := [key for key in (f"{prefix}_URL", f"{prefix}_TOKEN") if key not in env]:
        raise UsageError(f"{path} does not set {' or '.join(missing)}", _SETUP, code="no_instance")
    url = clean_url(env[f"{prefix}_URL"], f"{prefix}_URL in {path}")
    token = clean_token(env[f"{prefix}_TOKEN"], f"{prefix}_TOKEN in {path}")
    companion_url = ""
    if gateway:
        companion_url = url
    elif env.get("COMPANION_URL"):
        companion_url = clean_url(env["COMPANION_URL"], "COMPANION_URL")
    ca_file = ""
    if "HA_CA_FILE" in env:
        ca_file = str(folder / Path(env["HA_CA_FILE"]).expanduser())
    instance = Instance(
        folder=folder.resolve(),
        url=url,
        token=token,
        companion_url=companion_url,
        companion_slug=env.get("COMPANION_SLUG", ""),
        ca_file=ca_file,
        gateway=gateway,
        companion_plain=env.get("COMPANION_PLAIN_HTTP", "").lower() in ("1", "true", "yes"),
    )
    refuse_downgrade(instance, f"put COMPANION_PLAIN_HTTP=true into {path}")
    return instance


def refuse_downgrade(instance: Instance, way_to_allow: str) -> None:
    """A token that goes to HA encrypted must not go to the add-on in the clear, unasked."""
    is_downgrade = instance.url.startswith("https:") and instance.companion_url.startswith("http:")
    if is_downgrade and not instance.companion_plain and not _is_local(instance.companion_url):
        raise UsageError(
            f"Home Assistant is reached over HTTPS, but {instance.companion_url} would get your"
            " token unencrypted",
            "Start the add-on with --certfile and use its https:// address. If the way there is"
            f" encrypted already, as through a VPN, {way_to_allow}.",
            code="plain_http",
        )


def _is_local(url: str) -> bool:
    from ipaddress import ip_address

    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def clean_url(text: str, source: str) -> str:
    """A base URL with its scheme, and without a closing `/` or `/api`."""
    url = text.strip() if "://" in text else f"http://{text.strip()}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in parts.netloc or " " in url or not url.isprintable():
        raise UsageError(
            f"{source} is not an http(s) URL without credentials",
            "For example: http://homeassistant.local:8123",
        )
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/api')}"


def clean_token(text: str, source: str) -> str:
    """A token as it goes into a header."""
    token = text.strip().removeprefix("Bearer ")
    if not token or not token.isascii() or not token.isprintable() or " " in token:
        raise UsageError(f"{source} is empty, or has spaces or other characters that no token has")
    return token


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_ENV_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}", _SETUP, code="no_instance"
        ) from None
    if len(data) > MAX_ENV_BYTES:
        raise UsageError(f"{path} is larger than {MAX_ENV_BYTES // 2**20} MiB")
    return data
