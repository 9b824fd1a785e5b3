"""The parts of the YAML that HA does not run, and that no reload can bring in."""

from collections.abc import Collection

from handrail_engine.changes.effects.view import View
from handrail_engine.tree import Tree
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import as_list

from .impact import entries_of, settings_of
from .loaded import last_edit

# Keys that set nothing up under their own name.
_NO_COMPONENT = ("default_config", "homeassistant", "http", "template")
# Each key under these is at least one entity.
_ENTITY_PER_KEY = ("utility_meter", "alert", "plant")
_COUNTER_SETTINGS = ("initial", "step", "minimum", "maximum")


def needing_restart(view: View, core: Json, reloadable: Collection[str]) -> list[str]:
    """The integrations of which the files have more, or other, than HA runs."""
    tree = view.home.tree
    loaded = set(core["components"])
    needing = set()
    for domain, sections in tree.domains().items():
        is_empty = domain in KIND_OF_DOMAIN and not any(sections)
        if domain not in loaded and domain not in _NO_COMPONENT and not is_empty:
            needing.add(domain)
        is_keyed = domain in _ENTITY_PER_KEY
        if is_keyed and _entities_wanted(sections) != len(view.from_yaml(domain)):
            needing.add(domain)
        for platform, count in _platforms(sections).items():
            running = view.from_yaml(platform, domain)
            is_set_up = {f"{platform}.{domain}", f"{domain}.{platform}"} & loaded
            if platform not in reloadable and (not is_set_up or 0 < len(running) < count):
                needing.add(platform)
    if not _counters_run(view, tree):
        needing.add("counter")
    return sorted(needing - {"template"})


def maybe_needing_restart(view: View, reloadable: Collection[str]) -> list[str]:
    """Integrations that cannot be reloaded, in files that have been written since HA started."""
    domains = []
    for domain, sections in view.home.tree.domains().items():
        if domain in reloadable or domain in KIND_OF_DOMAIN or not any(sections):
            continue
        platforms = _platforms(sections)
        if platforms and platforms.keys() <= set(reloadable):
            continue
        if last_edit(view.home, domain) > view.launched:
            domains.append(domain)
    return sorted(domains)


def _platforms(sections: list[object]) -> dict[str, int]:
    """How many items each platform has under `sensor:`, `light:` or the like."""
    counts: dict[str, int] = {}
    for section in sections:
        for item in as_list(section):
            if isinstance(item, dict) and isinstance(item.get("platform"), str):
                counts[item["platform"]] = counts.get(item["platform"], 0) + 1
    counts.pop("homeassistant", None)
    return counts


def _entities_wanted(sections: list[object]) -> int:
    """How many entities a keyed domain asks for. A meter has one more for each tariff."""
    count = 0
    for section in sections:
        if not isinstance(section, dict):
            continue
        for settings in section.values():
            if isinstance(settings, dict):
                count += 1 + len(as_list(settings.get("tariffs")))
    return count


def _counters_run(view: View, tree: Tree) -> bool:
    entries = entries_of(tree, ["counter"]).values()
    for entry in entries:
        settings = settings_of(entry)
        attributes = view.attributes(view.running.entity_id(entry) or "")
        if view.running.disabled(entry):
            continue
        if not view.running.runs(entry):
            return False
        for key in _COUNTER_SETTINGS:
            if isinstance(settings.get(key), int) and settings[key] != attributes.get(key):
                return False
    return not view.running.without_entry(["counter"], entries)
