"""Stage 6: take back a change that failed or was cut off, sparing what others did since."""

from collections.abc import Sequence

from handrail_engine.errors import HandrailError, TimedOutError, UnreachableError
from handrail_engine.home import Home

from . import writing
from .journal import Journal, Record
from .steps import Action, ApiWrite, FileEdit, Resource, Step


def recover(home: Home) -> bool:
    """Roll back every change that was cut off; return whether none is left waiting for HA."""
    if not home.journal.unfinished():
        return True
    with home.journal.lock():
        return recover_locked(home)


def close_cut_off_actions(journal: Journal) -> None:
    """At start nothing is under way, so an action still `running` has an unknown outcome."""
    for record in journal.unfinished():
        if record.kind == "action":
            record.status = "unknown"
            journal.save(record)


def recover_locked(home: Home) -> bool:
    """As `recover`, for a caller that holds the journal's lock."""
    # Changes made of actions alone run without the lock, so theirs may still be under way.
    records = [record for record in home.journal.unfinished() if record.kind != "action"]
    for record in records:
        record.error = record.error or {"code": "interrupted", "message": "The change was cut off"}
        steps = home.journal.steps(record.id)
        if any(isinstance(step, Action) and step.started for step in steps):
            record.status = "unknown"
        else:
            roll_back(home, record, steps)
        home.journal.save(record)
    return all(record.status not in ("running", "restored") for record in records)


def roll_back(home: Home, record: Record, steps: Sequence[Step]) -> None:
    """Restore the files, then HA. Sets the record's status, and lists what was left as it is."""
    left: list[str] = record.error.setdefault("left", [])
    if record.status == "running":
        try:
            for step in reversed(steps):
                if isinstance(step, FileEdit):
                    _restore_file(home, step, left)
        except HandrailError as error:
            record.error["stuck"] = error.message
            return
        record.error.pop("stuck", None)
        record.status = "restored"
    try:
        if "homeassistant" in record.reloads:
            # First, so that an entity which gets its old id back finds its `customize`.
            _reload(home, "homeassistant", left)
        for step in reversed(steps):
            if isinstance(step, ApiWrite):
                _restore_resource(home, step, left)
        if record.reloads:
            _restore_running(home, record, left)
    except (UnreachableError, TimedOutError):
        return
    record.status = "failed" if left else "rolled_back"


def _restore_file(home: Home, step: FileEdit, left: list[str]) -> None:
    now = home.folder.read(step.name)
    if now == step.after:
        writing.swap_file(home, step.name, now, step.before)
    elif now != step.before:
        left.append(f"{step.name}: somebody else has changed it")


def _restore_resource(home: Home, step: ApiWrite, left: list[str]) -> None:
    if step.key is None:
        if step.written:
            left.append(f"{step.label}: HA may have created it, under an id that is not known")
        return
    resource: Resource = home.find("resource", step.resource)
    try:
        now = resource.read(home, step.key)
        if now == step.before:
            return
        ours = (step.written and now == step.observed) or holds(resource, now, step.after)
        if not ours and (step.written or not resource.midway(now, step.before, step.after)):
            left.append(f"{step.label}: somebody else has changed it")
        elif not step.undoable:
            left.append(f"{step.label}: this cannot be undone")
        else:
            key = resource.write(home, step.key, now, step.before)
            if not holds(resource, resource.read(home, key), step.before):
                left.append(f"{step.label}: HA did not take the old value back")
            step.key = key
    except (UnreachableError, TimedOutError):
        raise
    except HandrailError as error:
        left.append(f"{step.label}: {error.message}")


def holds(resource: Resource, actual: object, wanted: object) -> bool:
    """Whether a resource has a value, where None is its absence."""
    if actual is None or wanted is None:
        return actual is wanted
    return resource.holds(actual, wanted)


def _restore_running(home: Home, record: Record, left: list[str]) -> None:
    from .impact import entries_of
    from .running import Running, identity

    ha = home.ha
    if ha.call("get_config")["state"] != "RUNNING":
        raise UnreachableError("Home Assistant is starting")
    defined = {identity(entry) for entry in entries_of(home.folder.load(), record.reloads).values()}
    ours = {tuple(key) for key in record.registered} - defined
    rows = Running.read(ha, ()).rows
    writing.unregister(ha, [row["entity_id"] for key, row in rows.items() if key in ours])
    if "template" in record.reloads:
        writing.remove_template_starter(ha)
    for domain in record.reloads:
        _reload(home, domain, left)
    writing.unregister(ha, Running.read(ha).ghosts(record.registered))


def _reload(home: Home, domain: str, left: list[str]) -> None:
    try:
        writing.reload(home.ha, [domain])
    except (UnreachableError, TimedOutError):
        raise
    except HandrailError as error:
        reason = f"{domain} did not reload: {error.message}"
        # Without such a reload, HA never loaded our version.
        if error.code != "not_found" and reason not in left:
            left.append(reason)
