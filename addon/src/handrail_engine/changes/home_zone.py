"""A reload gives HA new coordinates, but leaves `zone.home` where it was until a restart."""

from handrail_engine.ha.api import HA

from .draft import Draft


def coordinates(ha: HA) -> tuple[float, float]:
    """Where HA takes the home to be."""
    core = ha.unmasked().call("get_config")
    return core["latitude"], core["longitude"]


def note_lagging_zone(draft: Draft, before: tuple[float, float]) -> None:
    """Ask for a restart if the home has moved from `before`, and its zone has not."""
    ha = draft.home.ha.unmasked()
    if coordinates(ha) == before:
        return
    zone = ha.states(ids=["zone.home"]).result()["zone.home"]["attributes"]
    if (zone["latitude"], zone["longitude"]) == before:
        draft.needs_restart.append("zone")
        draft.notes.append("zone.home moves to the new coordinates only after `handrail restart`.")
