"""The part of a plan that concerns files: what they mean to HA, and their side effects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from handrail_engine.checks.legacy import loads_legacy, made_by_legacy
from handrail_engine.errors import RefusedError, RejectedError, UnreachableError
from handrail_engine.ha.api import Reply
from handrail_engine.home.running import Running
from handrail_engine.journal.steps import FileEdit
from handrail_engine.tree import Entry, Tag, Tree
from handrail_engine.tree.entries import integration, ref
from handrail_engine.tree.legacy import legacy_blocks
from handrail_engine.util.json import Json
from handrail_engine.util.prose import some

from .deletions import name_deletions
from .draft import Draft
from .impact import Impact, compare
from .notices import Loss
from .reloads import reload_action
from .validation import validate

NOT_CHECKED = (
    "Home Assistant has not checked this: the YAML parses, but no schema check, reload or"
    " verification could run."
)


@dataclass
class FilePlan:
    """`running` is HA before the change, and None when HA is away."""

    impact: Impact
    running: Running | None = None
    reloads: list[str] = field(default_factory=list)
    needs_restart: list[str] = field(default_factory=list)
    start_template: bool = False
    # HA's answer to `get_services`.
    services: Reply | None = None


def plan_files(draft: Draft, files: Sequence[FileEdit]) -> FilePlan:
    """Work out what file edits do, and refuse those that would harm the running home."""
    home = draft.home
    old = home.tree
    new = draft.tree
    _check_loads(draft, old, new)
    plan = FilePlan(compare(old, new, [edit.name for edit in files]))
    if draft.replaces_text:
        name_deletions(draft, plan.impact)
    if not home.online:
        draft.notes.append(NOT_CHECKED)
        return plan
    core = home.ha.send("get_config")
    services = plan.services = home.ha.send("get_services")
    running = plan.running = home.running
    _require_started(core.result())
    actions = _action_names(services.result())
    for domain in plan.impact.domains:
        if reload_action(domain) in actions or domain == "template":
            plan.reloads.append(domain)
        else:
            plan.needs_restart.append(domain)
    draft.needs_restart += plan.needs_restart
    plan.start_template = "template" in plan.reloads and "template.reload" not in actions
    _excuse_idle(draft, plan.impact, running)
    _check_leftovers(draft, plan, running)
    validate(draft, plan.impact, running, actions)
    _note_reloads(draft, plan)
    if "template" in plan.reloads:
        _foresee_doubles(draft, old)
    if lost := set(_lost(plan.impact, running)):
        draft.lost_entities.update(lost - made_by_legacy(home, new, running))
    return plan


def _action_names(services: Json) -> set[str]:
    actions: set[str] = set()
    for domain, names in services.items():
        actions.update(f"{domain}.{name}" for name in names)
    return actions


def _excuse_idle(draft: Draft, impact: Impact, running: Running) -> None:
    """Note the written entries that need not run afterwards, as they did not run before."""
    if any(problem.fatal for problem in draft.home.tree.skipped):
        # What the broken file hid looks new, so what HA did not run before need not run after.
        draft.excused.update(ref(entry) for entry in impact.added if not running.runs(entry))
    if draft.spares_idle:
        for entry in impact.written:
            previous = impact.previous(entry)
            if previous and not running.runs(previous):
                draft.excused.add(ref(entry))


def _require_started(core: Json) -> None:
    if core["state"] != "RUNNING":
        raise UnreachableError(
            "Home Assistant is starting or stopping", "Try again once it runs.", code="starting"
        )


def _check_loads(draft: Draft, old: Tree, new: Tree) -> None:
    known = {(problem.file, problem.message) for problem in (*old.skipped, *old.warnings)}
    for problem in (*new.skipped, *new.warnings):
        is_new = (problem.file, problem.message) not in known
        if problem.fatal and (is_new or draft.home.online):
            raise RejectedError(
                f"Home Assistant could not load this config: {problem}",
                "Nothing was written." if is_new else "Mend that file first, or in this change.",
                file=problem.file,
                line=problem.line,
            )
        if is_new or problem.fatal:
            draft.warn("config_fault", str(problem))


def _check_leftovers(draft: Draft, plan: FilePlan, running: Running) -> None:
    """A reload also applies what others have edited on disk; it must not drop anything unseen."""
    entries = [*plan.impact.old.values(), *plan.impact.new.values()]
    lost = running.without_entry(plan.reloads, entries)
    if lost:
        lost = sorted(set(lost) - made_by_legacy(draft.home, draft.home.tree, running))
    if not lost:
        return
    tree = draft.home.tree
    doubted = running.without_entry(_hiding(tree, plan.reloads, entries), entries)
    if not (lost := sorted(set(lost) - set(doubted))):
        draft.notes.append(f"Not found in the files that can be read: {some(doubted)}.")
        return
    raise RefusedError(
        f"The reload would drop what runs now but is no longer in the files: {some(lost)}",
        "Put it back, or accept the loss with `handrail config reload`, then try again.",
        code="would_drop",
    )


def _hiding(tree: Tree, domains: list[str], entries: Iterable[Entry]) -> list[str]:
    """The domains in which HA may have entries with ids that cannot be read here."""
    hiding = {integration(entry) for entry in entries if _has_tagged_id(entry)}
    if "use_blueprint" in repr(tree.domains().get("template")):
        hiding.add("template")
    return [domain for domain in domains if tree.skipped or domain in hiding]


def _has_tagged_id(entry: Entry) -> bool:
    """Whether the id of an entry, or of its block, is a `!secret` or the like."""
    for spot in (entry.slot, entry.block_slot):
        if spot is None or not isinstance(settings := spot.value, dict):
            continue
        if isinstance(settings.get("id"), Tag) or isinstance(settings.get("unique_id"), Tag):
            return True
    return False


def _note_reloads(draft: Draft, plan: FilePlan) -> None:
    if plan.reloads:
        draft.notes.append(f"Reloads {', '.join(plan.reloads)}.")
    if not draft.writes and _customized(draft.home.tree) != _customized(draft.tree):
        draft.warn(
            "customize_late", "HA shows a changed `customize` only at the entity's next update."
        )
    if plan.needs_restart:
        draft.details["needs_restart"] = plan.needs_restart
        draft.notes.append(
            f"Restart needed: {', '.join(plan.needs_restart)} cannot be reloaded."
            " Run `handrail restart` afterwards."
        )


def _foresee_doubles(draft: Draft, tree: Tree) -> None:
    """An old Core keeps a block with an interval on a platform apart, and reloads only one."""
    domains = set()
    for block in legacy_blocks(tree):
        if not block.item and "scan_interval" in block.slot.value:
            domains.add(block.domain)
    if not domains or not loads_legacy(draft.home):
        return
    draft.needs_restart.append("template")
    for domain in sorted(domains):
        message = (
            f"This Core cannot reload a legacy {domain} block that has a `scan_interval`. Until"
            f" `handrail restart`, a template {domain} may run on as it was, or twice."
        )
        draft.losses.append(Loss("runs_twice", domain, message))


def _lost(impact: Impact, running: Running) -> Iterator[str]:
    """The ids of removed entries. One without an id loses its entity id with its name."""
    stay = {(entry.domain, entry.name) for entry in impact.added}
    for entry in impact.removed:
        if (entry.domain, entry.name) not in stay:
            entity_id = running.entity_id(entry)
            if entity_id:
                yield entity_id
        if entry.kind in ("script", "helper"):
            yield f"{entry.domain}.{entry.key}"


def _customized(tree: Tree) -> list[Any]:
    """The `customize` keys of all `homeassistant:` sections, with their values."""
    customized = []
    for section in tree.domains().get("homeassistant", []):
        if isinstance(section, dict):
            customized += [(key, item) for key, item in section.items() if "customize" in str(key)]
    return customized
