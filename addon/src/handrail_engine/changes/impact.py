"""What a set of file edits means to HA: the entries that differ, and the domains to reload."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from handrail_engine.tree import HELPERS, Entry, Tree
from handrail_engine.tree.entries import KIND_OF_DOMAIN, integration, ref
from handrail_engine.tree.legacy import legacy_blocks, legacy_entities
from handrail_engine.util.json import Json
from handrail_engine.util.syntax import BLOCK_KEYS

from .reloads import reload_order

_BLOCK_KEYS = (*BLOCK_KEYS, "variables", "trigger_variables")
_TEMPLATE_BLUEPRINTS = "blueprints/template/"
# Files that HA reads outside the include graph, and the reload that makes it read them again.
_RELOAD_BY_FOLDER = {
    "blueprints/automation/": "automation",
    "blueprints/script/": "script",
    _TEMPLATE_BLUEPRINTS: "template",
    "custom_templates/": "custom_templates",
}
# Their reload also sets up again their `platform:` items under `sensor:`, `light:` and the like.
_RELOADING_PLATFORMS = frozenset(
    {"bayesian", "derivative", "filter", "generic_thermostat", "group", "history_stats"}
    | {"min_max", "rest", "statistics", "template", "trend", "universal"}
)


def shared_block(entry: Entry) -> Json:
    """What a template entity takes from its block: triggers, actions and variables."""
    block = entry.block_slot.value if entry.block_slot else {}
    return {key: block[key] for key in _BLOCK_KEYS if key in block}


@dataclass
class Impact:
    """The difference between two trees. `old` and `new` hold the entries of `domains` by ref."""

    domains: list[str] = field(default_factory=list)
    old: dict[str, Entry] = field(default_factory=dict)
    new: dict[str, Entry] = field(default_factory=dict)
    added: list[Entry] = field(default_factory=list)
    changed: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)

    @cached_property
    def _renamed(self) -> dict[tuple[str, str, str], Entry]:
        return {(entry.domain, entry.file, entry.name): entry for entry in self.removed}

    def previous(self, entry: Entry) -> Entry | None:
        """An entry as it was before, also if it has gained or lost its id."""
        return self.old.get(ref(entry)) or self._renamed.get((entry.domain, entry.file, entry.name))

    @property
    def written(self) -> list[Entry]:
        """The entries that must be running as written afterwards."""
        return self.added + self.changed


def compare(old: Tree, new: Tree, files: Sequence[str]) -> Impact:
    """Find what differs, whichever planner made the edits."""
    domains = _differing_domains(old, new, files)
    impact = Impact(reload_order(domains), entries_of(old, domains), entries_of(new, domains))
    for key, entry in impact.new.items():
        previous = impact.old.get(key)
        if previous is None:
            impact.added.append(entry)
        elif not _same_entry(previous, entry):
            impact.changed.append(entry)
    impact.removed = [entry for key, entry in impact.old.items() if key not in impact.new]
    if "template" in domains:
        impact.removed = _without_legacy(impact.removed, new)
    touched = set(map(integration, impact.written + impact.removed))
    idle = {"template", "scene", *HELPERS} - touched
    if "template" in impact.domains and not _same_templates(old, new, files):
        idle.discard("template")
    # Such as when entries have only moved: the reload would disturb the home for nothing.
    impact.domains = [
        domain for domain in impact.domains if domain not in idle or not _is_whole(old, new, domain)
    ]
    return impact


def _without_legacy(removed: list[Entry], new: Tree) -> list[Entry]:
    """An entity that goes back to a legacy block keeps its registry entry."""
    legacy = {(entity.domain, entity.unique_id) for entity in legacy_entities(new)}
    return [entry for entry in removed if not entry.key or (entry.domain, entry.key) not in legacy]


def _differing_domains(old: Tree, new: Tree, files: Sequence[str]) -> set[str]:
    before = old.domains()
    after = new.domains()
    domains = set()
    for domain in before.keys() | after.keys():
        if domain not in before or domain not in after or not same(before[domain], after[domain]):
            domains |= _owners(domain, before.get(domain, []), after.get(domain, []))
    for name in files:
        for folder, domain in _RELOAD_BY_FOLDER.items():
            if name.startswith(folder):
                domains.add(domain)
    return domains


def _same_entry(old: Entry, new: Entry) -> bool:
    return same(old.slot.value, new.slot.value) and same(shared_block(old), shared_block(new))


def _is_whole(old: Tree, new: Tree, domain: str) -> bool:
    """Whether a domain's entries tell all: both trees have it, and could be read."""
    return bool(old.sections(domain) and new.sections(domain)) and not any(
        problem.fatal for problem in old.skipped
    )


def _same_templates(old: Tree, new: Tree, files: Sequence[str]) -> bool:
    """Whether the blocks are the same in some order, and the blueprints that they use untouched."""
    blocks = _template_texts(new)
    if blocks != _template_texts(old):
        return False
    for name in files:
        if name.startswith(_TEMPLATE_BLUEPRINTS):
            blueprint = name.removeprefix(_TEMPLATE_BLUEPRINTS)
            if any(blueprint in block for block in blocks):
                return False
    return True


def _template_texts(tree: Tree) -> list[str]:
    texts = []
    for section in tree.sections("template"):
        texts += [repr(item.value) for item in section.spot.one_or_many()]
    texts += [repr(block.slot.value) for block in legacy_blocks(tree)]
    return sorted(texts)


def _owners(domain: str, before: list[Any], after: list[Any]) -> set[str]:
    """What has to reload for a domain's config to take effect: itself, or some platforms."""
    if domain in KIND_OF_DOMAIN:
        return {domain}
    old = _items_by_owner(domain, before)
    new = _items_by_owner(domain, after)
    return {name for name in old | new if not same(old.get(name), new.get(name))} or {domain}


def _items_by_owner(domain: str, sections: list[Any]) -> dict[str, list[Any]]:
    by_owner: dict[str, list[Any]] = {}
    for section in sections:
        items = section if isinstance(section, list) else [section]
        for item in items:
            owner = domain
            if isinstance(item, dict) and str(item.get("platform")) in _RELOADING_PLATFORMS:
                owner = str(item["platform"])
            by_owner.setdefault(owner, []).append(item)
    return by_owner


def entries_of(tree: Tree, domains: Iterable[str]) -> dict[str, Entry]:
    """The entries of some config domains by ref. Of two with one id HA runs the first."""
    wanted = set(domains)
    kinds = {KIND_OF_DOMAIN[domain] for domain in wanted if domain in KIND_OF_DOMAIN}
    entries: dict[str, Entry] = {}
    for kind in sorted(kinds):
        for entry in tree.entries(kind):
            if integration(entry) in wanted:
                entries.setdefault(ref(entry), entry)
    return entries


def settings_of(entry: Entry) -> Json:
    """An entry's mapping, not copied; empty for an entry that is none, such as a bare key."""
    return entry.slot.value if isinstance(entry.slot.value, dict) else {}


def same(one: Any, other: Any) -> bool:
    """Whether two values mean the same to HA."""
    if one is other:
        return True
    if one != other:
        return False
    if isinstance(one, list):  # what an edit did not touch is the very same object
        return all(map(same, one, other))
    # Equality alone takes 1 for true, and ignores the order of variables.
    return repr(one) == repr(other)
