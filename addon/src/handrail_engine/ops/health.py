"""The state of Core at a glance, its repairs, and its custom integrations."""

import re
from collections import Counter
from collections.abc import Iterator

from handrail_engine.errors import HandrailError
from handrail_engine.ha.api import HA, Reply
from handrail_engine.ha.entities import FAILED_STATES
from handrail_engine.ha.translations import translations
from handrail_engine.home import Home
from handrail_engine.protocol.common import Items, Skipped
from handrail_engine.protocol.health import (
    CustomEntry,
    CustomIntegration,
    CustomIntegrations,
    GetCustomIntegrations,
    GetHealth,
    Health,
    ListRepairs,
    Repair,
)
from handrail_engine.util.json import Json
from handrail_engine.util.names import pick

_SEVERITIES = ("critical", "error", "warning")
# More events than this waiting for the database are no passing burst.
_BACKLOG = 5000
# HA counts, so that no state has to travel.
_COUNTS = (
    "{{ [states | count, states | selectattr('state', 'eq', 'unavailable') | list | count,"
    " states.automation | count,"
    " states.automation | selectattr('state', 'eq', 'unavailable') | list | count,"
    " states.update | selectattr('state', 'eq', 'on') | list | count] }}"
)


def admin_only(reply: Reply, source: str, skipped: list[Skipped]) -> list[Json]:
    """A list that HA may keep from this user, or may not have."""
    try:
        return list(reply.result())
    except HandrailError as error:
        if error.code not in ("not_admin", "unknown_command"):
            raise
        skipped.append({"source": source, "reason": error.message})
        return []


@GetHealth.handler
def summary(home: Home, _request: GetHealth) -> Health:
    """Version, counts, and how much needs attention."""
    home.accept_recovery()
    ha = home.ha
    counting = ha.subscribe("render_template", template=_COUNTS)
    system = ha.subscribe("subscribe_system_state")
    config = ha.send("get_config")
    issues = ha.send("repairs/list_issues")
    log = ha.send("system_log/list")
    entries = ha.send("config_entries/get")
    recorder = ha.send("recorder/info")

    skipped: list[Skipped] = []
    errors, warnings = _count_logged(admin_only(log, "the log", skipped))
    failed = {entry["domain"] for entry in entries.result() if entry["state"] in FAILED_STATES}
    severities = [issue["severity"] for issue in issues.result()["issues"] if not issue["ignored"]]
    subscribed = system.result_or(False, "unknown_command", "not_admin") is None  # noqa: FBT003
    core = config.result()
    entities, unavailable, automations, broken, updates = counting.first()["result"]
    restart_required = None
    if subscribed:
        restart_required = system.first()["home_assistant_restart_required"]
    safe_mode = bool(core.get("safe_mode") or core.get("recovery_mode"))
    serious = set(severities) - {"warning"}
    recorder_state = _recorder_state(recorder, core)
    is_losing_history = recorder_state not in ("running", "not set up")
    trouble = safe_mode or failed or broken or serious or errors or is_losing_history
    return {
        "ok": core["state"] == "RUNNING" and not trouble,
        "name": core["location_name"],
        "version": core["version"],
        "state": core["state"],
        "safe_mode": safe_mode,
        "recovery_mode": bool(core.get("recovery_mode")),
        "restart_required": restart_required,
        "time_zone": core["time_zone"],
        "recorder": "recorder" in core["components"],
        "recorder_state": recorder_state,
        "entities": entities,
        "unavailable": unavailable,
        "automations": automations,
        "unavailable_automations": broken,
        "failed_integrations": sorted(failed),
        "repairs": len(severities),
        "errors": errors,
        "warnings": warnings,
        "updates": updates,
        "skipped": skipped,
    }


def _recorder_state(reply: Reply, core: Json) -> str:
    if "recorder" not in core["components"]:
        reply.close()  # it would not come before the database has been reached
        return "not set up"
    info = reply.result()
    if info["migration_in_progress"]:
        return "migrating its database"
    if not info["thread_running"]:
        return "stopped"
    if not info["recording"]:
        return "not recording"
    if (info["backlog"] or 0) > _BACKLOG:
        return f"{info['backlog']} events behind"
    # HA does not tell whether `recorder.disable` has paused it.
    return "running"


def _count_logged(rows: list[Json]) -> tuple[int, int]:
    """How many errors and how many warnings were logged."""
    errors = sum(row["count"] for row in rows if row["level"] != "WARNING")
    warnings = sum(row["count"] for row in rows if row["level"] == "WARNING")
    return errors, warnings


@ListRepairs.handler
def repairs(home: Home, request: ListRepairs) -> Items[Repair]:
    """HA's repairs, the gravest first, in the words that its UI uses."""
    issues = []
    domains = set()
    for issue in home.ha.call("repairs/list_issues")["issues"]:
        if request.ignored or not issue["ignored"]:
            issues.append(issue)
            domains.add(issue["domain"])
    texts = translations(home.ha, "issues", sorted(domains))
    return {"items": sorted((_repair(issue, texts) for issue in issues), key=_gravest_first)}


def _gravest_first(repair: Repair) -> tuple[bool, int]:
    if repair["severity"] in _SEVERITIES:
        return repair["ignored"], _SEVERITIES.index(repair["severity"])
    return repair["ignored"], len(_SEVERITIES)


def _fix_descriptions(stem: str, texts: Json) -> list[str]:
    """The keys of what the steps of a repair's fix say, the likely first step first."""
    keys = ["fix_flow.step.confirm.description", "fix_flow.step.init.description"]
    for key in texts:
        if key.startswith(f"{stem}.fix_flow.step.") and key.endswith(".description"):
            keys.append(key.removeprefix(f"{stem}."))  # noqa: PERF401
    return keys


def _repair(issue: Json, texts: Json) -> Repair:
    values = issue["translation_placeholders"] or {}
    stem = f"component.{issue['domain']}.issues.{issue['translation_key']}"

    def text(*keys: str) -> str:
        for key in keys:
            if words := texts.get(f"{stem}.{key}"):
                return re.sub(r"\{(\w+)\}", lambda name: str(values.get(name[1], name[0])), words)
        return ""

    return {
        "id": f"{issue['domain']}/{issue['issue_id']}",
        "severity": issue["severity"],
        "title": text("title") or issue["translation_key"] or issue["issue_id"],
        "detail": values.get("error") or values.get("service"),
        "description": text("description", *_fix_descriptions(stem, texts)),
        "domain": issue["domain"],
        "entity_id": values.get("entity_id"),
        "created": issue["created"],
        "breaks_in": issue["breaks_in_ha_version"],
        "fixable": issue["is_fixable"],
        "ignored": issue["ignored"],
    }


@GetCustomIntegrations.handler
def custom(home: Home, request: GetCustomIntegrations) -> CustomIntegration | CustomIntegrations:
    """The custom integrations, loaded or not; or one of them."""
    items = _custom_integrations(home.ha)
    if not request.target:
        return CustomIntegrations(items=items)

    def names(item: CustomIntegration) -> list[str | None]:
        return [item["id"], item["name"]]

    return pick("custom integration", request.target, items, names, "See `handrail cc ls`.")


def _custom_integrations(ha: HA) -> list[CustomIntegration]:
    from .logs import belongs

    listed = ha.send("manifest/list")
    descriptions = ha.send("integration/descriptions")
    entries = ha.send("config_entries/get")
    log = ha.send("system_log/list")
    sources = ha.send("entity/source")

    loaded = {}
    for manifest in listed.result():
        if not manifest.get("is_built_in", True):
            loaded[manifest["domain"]] = manifest
    manifests = loaded | _unloaded_manifests(ha, descriptions.result()["custom"], loaded)
    entities = Counter(source["domain"] for source in sources.result().values())
    log_rows = log.result()
    all_entries = entries.result()
    items: list[CustomIntegration] = []
    for domain, manifest in sorted(manifests.items()):
        errors, _ = _count_logged([row for row in log_rows if belongs(row, domain)])
        items.append(
            {
                "id": domain,
                "name": manifest.get("name"),
                "version": manifest.get("version"),
                "loaded": domain in loaded,
                "entities": entities[domain],
                "errors": errors,
                "entries": list(_entries_of(domain, all_entries)),
                "documentation": manifest.get("documentation"),
                "issue_tracker": manifest.get("issue_tracker"),
                "requirements": manifest.get("requirements"),
            }
        )
    return items


def _unloaded_manifests(ha: HA, groups: Json, loaded: Json) -> dict[str, Json]:
    """The manifests of the integrations that are installed, in any group, but not loaded."""
    installed: set[str] = set()
    for group in groups.values():
        installed.update(group)
    replies = {name: ha.send("manifest/get", integration=name) for name in installed - set(loaded)}
    return {name: reply.result_or({}, "not_found") for name, reply in replies.items()}


def _entries_of(domain: str, entries: list[Json]) -> Iterator[CustomEntry]:
    for entry in entries:
        if entry["domain"] == domain:
            yield {
                "entry_id": entry["entry_id"],
                "title": entry["title"],
                "state": entry["state"],
                "reason": entry["reason"],
            }
