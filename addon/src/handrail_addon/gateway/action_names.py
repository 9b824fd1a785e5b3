"""Home Assistant's own names for its actions."""

from handrail_engine.ha.translations import translations
from handrail_engine.util.json import Json

from .home_index import HomeIndex


class ActionNames:
    """A domain's names are asked for when one of them is first needed."""

    def __init__(self, survey: HomeIndex) -> None:
        self._survey = survey
        self._texts: dict[str, Json] = {}

    def of(self, action: str) -> str:
        """The name that HA's own pages show for an action, or nothing."""
        domain, _, service = action.partition(".")
        about = self._survey.services.get(domain, {}).get(service)
        if about is None:
            return ""
        key = f"component.{domain}.services.{service}.name"
        return str(self._texts_of(domain).get(key) or about.get("name") or "")

    def _texts_of(self, domain: str) -> Json:
        if domain not in self._texts:
            self._texts[domain] = translations(self._survey.ha, "services", [domain])
        return self._texts[domain]
