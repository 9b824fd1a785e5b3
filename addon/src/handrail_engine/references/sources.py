"""Every place in a home that can refer to an entity."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from handrail_engine.errors import HandrailError, TimedOutError, UnreachableError
from handrail_engine.ha.api import HA, Reply, batches
from handrail_engine.ha.flows import current_values, flow
from handrail_engine.home import Home
from handrail_engine.protocol.common import Skipped
from handrail_engine.protocol.requests import Role
from handrail_engine.protocol.resources import ResourceName
from handrail_engine.tree import KINDS, TEMPLATE_DOMAINS, Entry, Spot, Tree, decode
from handrail_engine.tree.entries import KIND_OF_DOMAIN
from handrail_engine.util.json import Json

from .integrations import integration_sources
from .source import Reference, Source, SourceKind

_KINDS: dict[str, SourceKind] = {"automation": "automation", "script": "script", "scene": "scene"}
# These helpers read no entity.
_SELF_CONTAINED = ("otp", "random", "tod")
# How HA says that an integration is not loaded, or has nothing stored.
_ABSENT = ("unknown_command", "not_found", "config_not_found")


class Sources(NamedTuple):
    """What was read, and `{"source", "reason"}` for what was not."""

    items: list[Source]
    skipped: list[Skipped]

    def references(self) -> Iterator[Reference]:
        """The references of every source."""
        for source in self.items:
            yield from source.references

    def to(self, entity_id: str) -> list[Reference]:
        """The references to one entity. A call of `script.NAME` is an action, not one of them."""
        wanted = ("entity", entity_id)
        return [reference for reference in self.references() if reference.mention[:2] == wanted]

    def skip(self, source: str, error: HandrailError, domain: str = "") -> None:
        """Note an unread source; a lost connection ends the whole job."""
        if type(error) in (UnreachableError, TimedOutError):
            raise error
        skipped: Skipped = {"source": source, "reason": error.message}
        if domain:
            skipped["domain"] = domain
        self.skipped.append(skipped)


class _Asked(NamedTuple):
    ha: HA
    boards: Reply
    helpers: Reply
    persons: Reply
    energy: Reply


def _ask(ha: HA) -> _Asked:
    return _Asked(
        ha,
        ha.send("lovelace/dashboards/list"),
        ha.send("config_entries/get", type_filter=["helper"]),
        ha.send("person/list"),
        ha.send("energy/get_prefs"),
    )


def collect(home: Home, tree: Tree | None = None) -> Sources:
    """Read the files (`tree`, or those on disk) and HA's storage, as far as each can be reached."""
    sources = Sources([], [])
    # HA answers these while the files are read.
    asked = _ask(home.ha.unmasked()) if home.online else None
    if home.has_files:
        _files(tree or home.tree, sources)
    else:
        sources.skip("YAML files", home.no_folder)
    if asked is None:
        reason = "Home Assistant was not asked"
        sources.skipped.append({"source": "UI dashboards and helpers, energy", "reason": reason})
        return sources
    for name, read in (
        ("automations, scripts, scenes and groups", _running),
        ("dashboards", _dashboards),
        ("UI helpers", _ui_helpers),
        ("the integrations' settings", _integrations),
        ("persons and energy settings", _settings),
        ("the gateway's policy", _policy),
    ):
        try:
            read(asked, sources, home)
        except HandrailError as error:
            sources.skip(name, error)
    return sources


def entry_source(entry: Entry) -> Source:
    """An automation, script, scene, template entity or helper in the files."""
    kind: SourceKind = entry.kind  # type: ignore[assignment]
    return Source(kind, entry.id, entry.name, entry.slot.value, entry.slot, entry.file, entry)


def _yaml(kind: SourceKind, name: str, spot: Spot, *without: str) -> Source:
    value = spot.value
    if without and isinstance(value, dict):
        value = {key: item for key, item in value.items() if key not in without}
    return Source(kind, name, name, value, spot, spot.doc.name)


def _files(tree: Tree, sources: Sources) -> None:
    for problem in tree.skipped:
        sources.skipped.append(
            {"source": problem.file, "line": problem.line, "reason": problem.message}
        )
    entries = []
    for kind in KINDS:
        entries += tree.entries(kind)
    sources.items.extend(map(entry_source, entries))
    sources.items.extend(_template_blocks(entries))
    sources.items.extend(_other_sections(tree))
    for name in _blueprints(entries):
        _add_yaml_file(tree, sources, "blueprint", name, name)
    for url_path, name in yaml_dashboards(tree):
        _add_yaml_file(tree, sources, "dashboard", url_path, name)
    for name in tree.folder.names_under("custom_templates"):
        if name.endswith(".jinja"):
            _add_macros(tree, sources, name)


def _template_blocks(entries: list[Entry]) -> Iterator[Source]:
    """What the entities of each template block share, under the name of the first of them."""
    blocks = {}
    for entry in reversed(entries):
        if entry.block_slot and entry.block_slot is not entry.slot:
            blocks[entry.block_slot.node] = entry, entry.block_slot
    for entry, block in blocks.values():
        shared = _yaml("template", entry.id, block, *TEMPLATE_DOMAINS)
        shared.name = entry.name
        shared.entry = entry
        yield shared


def _other_sections(tree: Tree) -> Iterator[Source]:
    """The config of the domains that have no entries."""
    for domain in tree.domains():
        if domain not in KIND_OF_DOMAIN and domain != "logger":
            kind: SourceKind = "group" if domain == "group" else "config"
            for section in tree.sections(domain):
                yield _yaml(kind, domain, section.spot, "packages")


def _add_yaml_file(tree: Tree, sources: Sources, kind: SourceKind, name: str, file: str) -> None:
    try:
        spot = tree.spot(file)
        sources.items.append(_yaml(kind, name, spot))
    except HandrailError as error:
        sources.skip(file, error)
        return
    if spot.loader and spot.loader is not tree.loader:
        for problem in spot.loader.skipped:
            sources.skipped.append({"source": problem.file, "reason": problem.message})


def _add_macros(tree: Tree, sources: Sources, file: str) -> None:
    try:
        text = decode(tree.read(file) or b"", file)
        sources.items.append(Source("macro", file, file, text, file=tree.folder.resolve(file)))
    except HandrailError as error:
        sources.skip(file, error)


def blueprint_file(entry: Entry) -> str | None:
    """The file of the blueprint that an entry uses."""
    use = _mapping(_mapping(entry.slot.value).get("use_blueprint"))
    if "path" in use:
        return f"blueprints/{entry.kind}/{use['path']}"
    return None


def _blueprints(entries: list[Entry]) -> list[str]:
    return sorted(set(filter(None, map(blueprint_file, entries))))


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def yaml_dashboards(tree: Tree) -> Iterator[tuple[str, str]]:
    """The URL path and the file of each dashboard in YAML."""
    for section in tree.sections("lovelace"):
        config = _mapping(section.spot.value)
        boards = _mapping(config.get("dashboards"))
        if config.get("mode") == "yaml" and "lovelace" not in boards:
            yield "lovelace", "ui-lovelace.yaml"
        for url_path, board in boards.items():
            if isinstance(name := _mapping(board).get("filename"), str):
                yield str(url_path), name


def _running(asked: _Asked, sources: Sources, home: Home) -> None:
    """What HA runs and no file that was read shows."""
    ha = asked.ha
    states = ha.states(domains=["group", "scene"]).result() if home.has_files else home.states
    in_files = _groups_and_scenes(sources.items)
    runnable: list[Source] = []
    for entity_id, state in states.items():
        domain = entity_id.partition(".")[0]
        attributes = state["attributes"]
        name = str(attributes.get("friendly_name") or entity_id)
        if attributes.get("restored") or (home.has_files and "id" in attributes):
            continue
        if domain in ("automation", "script"):
            shown = str(attributes.get("id") or entity_id)
            runnable.append(Source(_KINDS[domain], shown, name, None, entity_id=entity_id))
            continue
        members = attributes.get("entity_id")
        known_as = name if domain == "scene" else entity_id
        if isinstance(members, list) and known_as not in in_files:
            kind = _KINDS.get(domain, "group")
            value = {"entities": members}
            sources.items.append(Source(kind, entity_id, name, value, entity_id=entity_id))
    _add_with_configs(ha, runnable, sources)


def _groups_and_scenes(sources: list[Source]) -> set[str]:
    """The entity ids of the groups, and the names of the scenes."""
    names: set[str] = set()
    for source in sources:
        if source.kind == "group":
            names.update(f"group.{key}" for key in _mapping(source.value))
        elif source.kind == "scene":
            names.add(source.name)
    return names


def _add_with_configs(ha: HA, runnable: list[Source], sources: Sources) -> None:
    """Add automations and scripts, each with the config that HA runs."""
    for batch in batches(runnable):
        asked = [ha.send(f"{source.kind}/config", entity_id=source.entity_id) for source in batch]
        for source, reply in zip(batch, asked, strict=True):
            source.value = reply.result_or({}, "not_found").get("config")
            sources.items.append(source)


def _dashboards(asked: _Asked, sources: Sources, home: Home) -> None:
    ha = asked.ha
    boards = asked.boards.result_or([], "unknown_command")
    read = {source.id for source in sources.items if source.kind == "dashboard"}
    listed = {board["url_path"] for board in boards}
    titles = {}
    replies = {}
    for board in boards:
        if board["mode"] != "yaml" or not home.has_files:
            url_path = board["url_path"]
            titles[url_path] = board["title"]
            replies[url_path] = ha.send("lovelace/config", url_path=url_path)
    if "lovelace" not in listed | read:
        replies["lovelace"] = ha.send("lovelace/config")
    for url_path, reply in replies.items():
        try:
            if value := reply.result_or(None, *_ABSENT):
                sources.items.append(Source("dashboard", url_path, titles.get(url_path, ""), value))
        except HandrailError as error:
            sources.skip(f"dashboard {url_path}", error)


def _ui_helpers(asked: _Asked, sources: Sources, home: Home) -> None:
    """HA shows a helper's options only as the suggestions of its options form."""
    entries = [entry for entry in asked.helpers.result() if entry["domain"] not in _SELF_CONTAINED]
    if not entries:
        return
    owned = {row["config_entry_id"]: row for row in reversed(home.registry)}
    for entry in entries:
        domain = entry["domain"]
        row = owned.get(entry["entry_id"], {})
        label = f"{domain} helper {entry['title']}"
        value = None
        if domain == "switch_as_x":
            value = row.get("options", {}).get(domain)
        try:
            if value is None and entry["supports_options"]:
                with flow(asked.ha, "options", entry["entry_id"]) as form:
                    value = current_values(form.step.get("data_schema") or [])
        except HandrailError as error:
            sources.skip(label, error, domain=domain)
            continue
        source = Source("ui_helper", entry["entry_id"], entry["title"], value, domain=domain)
        source.entity_id = row.get("entity_id")
        sources.items.append(source)
        if domain not in ("template", "group") and not source.found:
            reason = "its options do not show its source"
            sources.skipped.append({"source": label, "reason": reason, "domain": domain})


def _integrations(asked: _Asked, sources: Sources, home: Home) -> None:
    if home.has_files:
        helpers = {entry["entry_id"] for entry in asked.helpers.result()}
        sources.items.extend(integration_sources(home, helpers))


def _settings(asked: _Asked, sources: Sources, home: Home) -> None:
    listed = asked.persons.result_or({}, *_ABSENT)
    persons = listed.get("storage", [])
    if not home.has_files:
        persons = persons + listed.get("config", [])
    for person in persons:
        sources.items.append(Source("person", person["id"], person["name"], person))
    if prefs := asked.energy.result_or(None, *_ABSENT):
        sources.items.append(Source("energy", "energy", "Energy settings", prefs))


def _policy(_asked: _Asked, sources: Sources, home: Home) -> None:
    if not home.offers(Role.RESOURCE, ResourceName.POLICY_NAMES):
        return
    if names := home.find(Role.RESOURCE, ResourceName.POLICY_NAMES).read(home, "policy"):
        sources.items.append(Source("policy", "policy", "gateway policy", names))
