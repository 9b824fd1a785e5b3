"""Run Core offline, with an owner and a guest: launch_core.py USERS_FILE [hass arguments].

This file runs in Core's own environment. It changes only what would reach beyond loopback, so
that a config tree boots without being edited.
"""

import errno
import json
import logging
import secrets
import socket
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from aiohttp.resolver import ThreadedResolver
from homeassistant import __main__ as hass_main
from homeassistant import bootstrap, loader, requirements
from homeassistant.components import http
from homeassistant.components.network import util as network_util
from homeassistant.helpers import aiohttp_client

ONLINE = {"analytics", "marketplace"}
OFFLINE_DEFAULT_CONFIG = ["conversation", "energy", "history", "logbook", "sun", "webhook"]
# `http:` would move Core off its loopback port; the others scan the network or call home.
IGNORED_KEYS = {"bluetooth", "cloud", "dhcp", "http", "ssdp", "usb", "zeroconf", *ONLINE}
LOCAL = {"127.0.0.1", "::1", "localhost"}
GROUPS = {"owner": "system-admin", "guest": "system-users"}


class LoopbackResolver(ThreadedResolver):
    """Replaces the resolver that listens for mDNS and asks the network's DNS."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> Any:
        """Know localhost only."""
        if host != "localhost":
            raise OSError(None, "the rig is offline")
        return await super().resolve(host, port, family)

    async def real_close(self) -> None:
        """Core calls this at shutdown."""


def confine(method: str) -> None:
    """Make a socket method, whose last argument is an address, refuse all but loopback."""
    original = getattr(socket.socket, method)

    def confined(self: socket.socket, *args: Any) -> Any:
        if self.family in {socket.AF_INET, socket.AF_INET6} and args[-1][0] not in LOCAL:
            raise OSError(errno.ENETUNREACH, "the rig is offline")
        return original(self, *args)

    setattr(socket.socket, method, confined)


def resolve_addon() -> None:
    """Supervisor's DNS knows the add-on by its slug."""
    look_up = socket.getaddrinfo

    def with_addon(host: Any, *args: Any, **kwargs: Any) -> Any:
        name = host.decode() if isinstance(host, bytes) else host or ""
        return look_up("127.0.0.1" if name.endswith("-handrail") else host, *args, **kwargs)

    socket.getaddrinfo = with_addon


def stay_offline() -> None:
    """Drop discovery, cloud services, route probes and package installs."""
    for method in ("bind", "connect", "connect_ex", "sendto"):
        confine(method)
    bootstrap.DEFAULT_INTEGRATIONS.difference_update(ONLINE)
    bootstrap.DEFAULT_INTEGRATIONS_RECOVERY_MODE.discard("cloud")
    network_util.async_get_source_ip = lambda _target: "127.0.0.1"
    aiohttp_client._async_make_resolver = lambda _hass: LoopbackResolver()

    async def install_nothing(*_args: Any, **_kwargs: Any) -> None:
        """The config check ignores --skip-pip."""

    requirements.RequirementsManager.async_process_requirements = install_nothing
    create = loader.Integration.__init__

    def create_offline(
        self: Any, hass: Any, name: str, path: Path, manifest: Any, *rest: Any
    ) -> None:
        if manifest["domain"] == "default_config":
            manifest["dependencies"] = OFFLINE_DEFAULT_CONFIG
        create(self, hass, name, path, manifest, *rest)

    loader.Integration.__init__ = create_offline
    set_up = bootstrap.async_from_config_dict

    async def set_up_offline(config: dict[str, Any], hass: Any) -> Any:
        kept = {key: config[key] for key in config if key not in IGNORED_KEYS}
        return await set_up(kept | await hass.async_add_executor_job(older_http_config, hass), hass)

    bootstrap.async_from_config_dict = set_up_offline


def older_http_config(hass: Any) -> dict[str, Any]:
    """Older Cores take their port from YAML, not from the store that the rig has written."""
    if hasattr(http, "config"):
        return {}
    http._DEFAULT_BIND = ["127.0.0.1"]
    stored = json.loads(Path(hass.config.path(".storage", "http")).read_text())
    return {"http": {"server_port": stored["data"]["server_port"]}}


async def create_user(hass: Any, name: str) -> dict[str, str]:
    """A user with a password login and a long-lived token."""
    password = secrets.token_urlsafe(12)
    provider = hass.auth.get_auth_provider("homeassistant", None)
    user = await hass.auth.async_create_user(name.title(), group_ids=[GROUPS[name]])
    if provider is not None:
        await provider.async_add_auth(name, password)
        login = await provider.async_get_or_create_credentials({"username": name})
        await hass.auth.async_link_user(user, login)
    refresh = await hass.auth.async_create_refresh_token(
        user,
        client_name="rig",
        token_type="long_lived_access_token",
        access_token_expiration=timedelta(days=3650),
    )
    token = hass.auth.async_create_access_token(refresh)
    return {"id": user.id, "password": password, "token": token}


def create_users_at_first_boot(path: Path) -> None:
    """Onboarding would do this, but it also adds online integrations."""
    set_up = bootstrap.async_setup_hass
    first_boot = not path.exists()

    async def set_up_with_users(runtime_config: Any) -> Any:
        hass = await set_up(runtime_config)
        if hass is not None and first_boot:
            users = {name: await create_user(hass, name) for name in GROUPS}
            draft = path.with_suffix(".new")
            await hass.async_add_executor_job(draft.write_text, json.dumps(users))
            await hass.async_add_executor_job(draft.replace, path)
        return hass

    bootstrap.async_setup_hass = set_up_with_users


if __name__ == "__main__":
    create_users_at_first_boot(Path(sys.argv.pop(1)))
    stay_offline()
    resolve_addon()
    # A real installation has ffmpeg and turbojpeg, so their absence is no fault of the home's.
    for noisy in ("haffmpeg.core", "haffmpeg.tools", "homeassistant.components.camera.img_util"):
        logging.getLogger(noisy).disabled = True
    sys.exit(hass_main.main())
