"""Everything that is open to one home. Each part is made when it is first used."""

from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING

from handrail_engine.errors import HandrailError, NoAddonError

from .dial import Deadline, Dialer
from .instance import Instance

if TYPE_CHECKING:
    from handrail_engine.ha.api import HA

    from .addon import AddonClient
    from .core import CoreLink
    from .http import Http
    from .ingress import Ingress

# A Core that hangs must not hold up a rescue.
_LOOK_SECONDS = 3


class Connection:
    """Serves one command at a time, and may be kept for the next."""

    def __init__(
        self, instance: Instance, *, cache: bool = True, kept: bool = False, for_model: bool = False
    ) -> None:
        self.instance = instance
        self.kept = kept
        self.for_model = for_model
        self.deadline = Deadline()
        self.dialer = Dialer(instance.url, instance.ca_file)
        direct = instance.companion_url not in ("", instance.url)
        self._direct = Dialer(instance.companion_url, instance.ca_file) if direct else None
        self._cache = instance.state_dir / "ingress.json" if cache else None

    def dial(self) -> None:
        """Start connecting, so that the round trips pass while Python is still importing."""
        self.dialer.start()
        if self._direct:
            self._direct.start()

    @cached_property
    def http(self) -> "Http":
        """Plain HTTP to Core's URL; it adds no credentials."""
        from .http import Http

        return Http(self.dialer, self.deadline)

    @cached_property
    def companion_http(self) -> "Http":
        """HTTP to wherever the add-on is reached."""
        from .http import Http

        return Http(self._direct, self.deadline) if self._direct else self.http

    @cached_property
    def core(self) -> "CoreLink":
        """The link to Core."""
        from .core import CoreLink

        link = CoreLink(self.dialer, self.deadline, self.instance.token, lambda: self.http)
        link.learns_zone = not self.instance.gateway
        return link

    @cached_property
    def ha(self) -> "HA":
        """Core's API."""
        from handrail_engine.ha.api import HA

        return HA(self.core)

    @cached_property
    def ingress(self) -> "Ingress":
        """The ingress session."""
        from .ingress import Ingress

        owner = f"{self.instance.url} {self.instance.companion_slug}"
        return Ingress(self.ha, self._cache, owner)

    @cached_property
    def companion(self) -> "AddonClient":
        """The add-on."""
        from .addon import AddonClient

        return AddonClient(self)

    def zone_name(self, *, ask: bool) -> str:
        """The home's time zone, which comes with the first reply of the add-on or of Core."""
        for part in ("companion", "core"):
            if part in vars(self) and (name := getattr(self, part).zone):
                return str(name)
        if not ask:
            return ""
        if not self.instance.companion_url:
            return str(self.ha.call("get_config")["time_zone"])
        self.companion.call("/api/status")
        return self.companion.zone

    def explain(self, error: HandrailError) -> None:
        """If an error may come of the add-on's other version, say which one to update."""
        if "companion" in vars(self):
            self.companion.explain(error)

    def cannot_dial(self) -> NoAddonError | None:
        """If Core is running, the error for an add-on that takes it to be down."""
        from .reaching import cannot_dial

        with closing(Connection(self.instance)) as fresh:
            fresh.begin(_LOOK_SECONDS)
            return cannot_dial(fresh.ha)

    def begin(self, seconds: float) -> None:
        """Make ready for a command that may take so long."""
        self.deadline.restart(seconds)
        if "core" in vars(self):
            self.core.settle()

    def close(self) -> None:
        """Close what was opened."""
        for part in ("core", "http", "companion_http"):
            if part in vars(self):
                getattr(self, part).close()
