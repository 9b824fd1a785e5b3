"""A reload gives HA new coordinates, but leaves `zone.home` where it was until a restart."""

from .draft import Draft


def note_lagging_zone(draft: Draft) -> None:
    """Ask for a restart if the home's zone is not where the home is."""
    ha = draft.home.ha.unmasked()
    core = ha.call("get_config")
    zone = ha.states(ids=["zone.home"]).result().get("zone.home")
    # One that is defined under `zone:` is not editable, and may be anywhere.
    if zone is None or not zone["attributes"].get("editable"):
        return
    if any(zone["attributes"][key] != core[key] for key in ("latitude", "longitude")):
        draft.needs_restart.append("zone")
        draft.notes.append("zone.home moves to the new coordinates only after `handrail restart`.")
