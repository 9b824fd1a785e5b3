"""The home's side of `config diff`, `pull` and `push`, and the write that both ends use."""

import hmac
from contextlib import suppress
from fnmatch import fnmatchcase

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.impact import entries_of
from handrail_engine.changes.notices import Loss
from handrail_engine.errors import ConflictError, HandrailError, RejectedError
from handrail_engine.home import Home
from handrail_engine.protocol.reports import ChangeStatus
from handrail_engine.protocol.sync import CopyFiles, HomeFiles, PastPush, ReadHomeFiles
from handrail_engine.sync.links import links_in
from handrail_engine.sync.texts import as_stored, digest, plain, saved_like
from handrail_engine.sync.version import same_entry
from handrail_engine.tree.roles import roles_of
from handrail_engine.tree.secret_uses import secrets_in, source_of
from handrail_engine.util.prose import some

_PUSHES_TOLD = 50
_WITH_OLD_KEYS = ("automation", "script", "template")


@ReadHomeFiles.handler
def read(home: Home, request: ReadHomeFiles) -> HomeFiles:
    """Each file's digest, and its text unless the caller has that already."""
    names = {*roles_of(home.tree), *request.known}
    if request.also:
        for name in home.folder.walk():
            if any(fnmatchcase(name, pattern) for pattern in request.also):
                names.add(name)
    reply: HomeFiles = {
        "home": hmac.new(home.known_secrets.key, b"sync", "sha256").hexdigest()[:16],
        "digests": {},
        "texts": {},
        "links": links_in(home.folder, home.tree),
        "pushes": _pushes(home),
        "not_running": [],
        "skipped": [],
        "warnings": [],
    }
    for name in sorted(names):
        data = home.tree.read(name)
        if data is None:
            continue
        stored = as_stored(data, name)
        reply["digests"][name] = digest(plain(stored))
        if reply["digests"][name] not in request.known.get(name, ()):
            reply["texts"][name] = stored
    if request.running:
        _add_drift(home, reply)
    return reply


def _add_drift(home: Home, reply: HomeFiles) -> None:
    from handrail_engine.sync.drift import Drift

    if not home.online:
        reply["skipped"].append({"source": "what HA runs", "reason": "Core is not running"})
        return
    drift = Drift(home)
    drift.find()
    reply["not_running"] = drift.rows
    reply["skipped"] = drift.skipped
    reply["warnings"] = drift.warnings


def _pushes(home: Home) -> list[PastPush]:
    """The latest pushes, newest first."""
    pushes: list[PastPush] = []
    for record in home.journal.records():
        details = record.outcome.get("details", {})
        if record.status == ChangeStatus.DONE and "commit" in details:
            commit = None if details["uncommitted"] else details["commit"]
            undone = bool(record.undone_by)
            pushes.append(
                {"change": record.id, "time": record.time, "commit": commit, "undone": undone}
            )
    return pushes[:_PUSHES_TOLD]


@CopyFiles.handler
def copy(draft: Draft, request: CopyFiles) -> None:
    """Write the merged files, each in the line endings that it has."""
    files: dict[str, bytes | None] = {}
    for name, text in request.texts.items():
        data = draft.read_file(name)
        present = None if data is None else as_stored(data, name)
        if digest(present and plain(present)) != request.expected.get(name):
            raise ConflictError(
                f"Somebody changed {name} just now. Nothing was written", "Run the command again."
            )
        if text is None:
            files[name] = None
        else:
            files[name] = (saved_like(present, text) if present else text).encode()
    draft.edit_files(files)
    draft.titles.append(request.title)
    draft.notes += request.notes
    draft.losses += [Loss(code, "files", message) for code, message in request.losses.items()]
    if request.into:
        draft.is_copy = True
        draft.details["copied_into"] = request.into
        _warn_of_passwords(draft)
    elif files:
        draft.details["commit"] = request.commit
        draft.details["uncommitted"] = not request.is_clean
        _require_secrets(draft)
        _name_duplicates(draft)
        draft.replaces_text = True
        draft.spares_idle = _only_respells_idle(draft)


def _name_duplicates(draft: Draft) -> None:
    from handrail_engine.sync.merging import duplicate_ids

    if ids := sorted(duplicate_ids(draft.tree) - duplicate_ids(draft.home.tree)):
        message = f"Several entries would have the {some(ids)}, and HA runs only one of them."
        draft.losses.append(Loss("duplicate_id", "files", message))


def _only_respells_idle(draft: Draft) -> bool:
    """Whether entries that HA does not run are written, and just as `config modernize` would."""
    from handrail_engine.editing.modernize.outcome import Outcome
    from handrail_engine.editing.modernize.respelling import respell

    home = draft.home
    if not home.online:
        return False
    old = entries_of(home.tree, _WITH_OLD_KEYS)
    new = entries_of(draft.tree, _WITH_OLD_KEYS)
    idle = []
    for key, entry in old.items():
        if key in new and not same_entry(entry, new[key]) and not home.running.runs(entry):
            idle.append(key)
    if not idle:
        return False
    outcome = Outcome(home.tree, home.folder.secrets())
    respell(outcome, None)
    modern = entries_of(outcome.tree, _WITH_OLD_KEYS)
    return all(same_entry(modern.get(key), new[key]) for key in idle)


def _warn_of_passwords(draft: Draft) -> None:
    """What is pulled may be committed, and published."""
    from handrail_engine.secrecy.redactor import credentials

    holders = []
    for name, edit in draft.files.items():
        with suppress(HandrailError):
            versions = [
                draft.home.folder.parse(name, data or b"") for data in (edit.before, edit.after)
            ]
            had, has = ({*map(str, credentials(version.root.value))} for version in versions)
            if has - had:
                holders.append(name)
    if holders:
        draft.warn(
            "plain_password",
            f"A password, key or webhook id is written out in {some(holders)}."
            " Make it a !secret before you commit that.",
        )


def _require_secrets(draft: Draft) -> None:
    """Refuse a `!secret` that the home lacks, in a file that is new to HA or has changed."""
    secrets = draft.home.folder.secrets()
    before = roles_of(draft.home.tree)
    missing: dict[str, str] = {}
    for name in roles_of(draft.tree):
        is_unchanged = name in before and name not in draft.files
        if (
            is_unchanged
            or not name.lower().endswith((".yaml", ".yml"))
            or draft.tree.read(name) is None
        ):
            continue
        for secret in secrets_in(draft.tree.document(name).root.value):
            if source_of(secret, name, secrets) is None:
                missing.setdefault(secret, f"{secret} ({name})")
    if missing:
        raise RejectedError(
            f"The home has no secret {some(missing.values(), 20)}. Nothing was written",
            f"Secrets do not travel. Set it there: `handrail secret set {next(iter(missing))}`.",
            code="missing_secret",
            secrets=list(missing),
        )
