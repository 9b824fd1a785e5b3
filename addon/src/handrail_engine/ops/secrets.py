"""Secrets by name. Their values go in, and never come out."""

from handrail_engine.changes.draft import Draft
from handrail_engine.changes.faults import check_config, new_faults
from handrail_engine.changes.file_plan import NOT_CHECKED
from handrail_engine.changes.in_effect import DOMAINS, is_in_effect
from handrail_engine.errors import ConflictError, RolledBackError, UsageError
from handrail_engine.ha.api import HA
from handrail_engine.home import Home
from handrail_engine.protocol.common import Nothing
from handrail_engine.protocol.secrets import ListSecrets, SecretRow, SetSecret, StoreSecret
from handrail_engine.splice import set_secret
from handrail_engine.tree import Tag
from handrail_engine.util.disk import write_atomic
from handrail_engine.util.masking import Masker, leaves

_FILE = "secrets.yaml"


def _users(home: Home) -> dict[str, list[str]]:
    """For each secret's name, the domains that use it."""
    users: dict[str, list[str]] = {}
    for domain, value in home.tree.domains().items():
        tags = (leaf for leaf in leaves(value) if isinstance(leaf, Tag) and leaf.name == "!secret")
        for name in dict.fromkeys(tag.value for tag in tags):
            users.setdefault(name, []).append(domain)
    return users


def _stamp(home: Home) -> str:
    path = home.folder.root / _FILE
    return f"{path.stat().st_ino} {path.stat().st_mtime_ns}" if path.exists() else ""


@ListSecrets.handler
def ls(home: Home, _request: ListSecrets) -> list[SecretRow]:
    """The names that are defined or used; those that are used but not set come first."""
    users = _users(home)

    def row(name: str, file: str | None) -> SecretRow:
        return {"id": name, "file": file, "set": file is not None, "used_by": users.get(name, [])}

    defined = []
    unset = set(users)
    for file, names in home.folder.secrets().items():
        defined += [row(str(name), file) for name in names]
        unset.difference_update(map(str, names))
    return [row(name, None) for name in sorted(unset)] + defined


@SetSecret.handler
def set_value(draft: Draft, request: SetSecret) -> None:
    """Set a secret in the top secrets file. The journal holds no secrets, so there is no undo."""
    name = request.name
    home = draft.home
    if not request.value:
        raise UsageError("The value is empty", "Pipe it in, or type it at the prompt.")
    set_secret(home.folder.read_resolved(_FILE), name, request.value)
    verb = "Replace" if name in home.folder.secrets().get(_FILE, {}) else "Add"
    # The stamp ties the plan to the file, and keeps its id from being a hash of a guessable value.
    store_secret = StoreSecret(name=name, value=request.value, stamp=_stamp(home))
    draft.act(store_secret, f"{verb} secret {name}")
    if domains := _users(home).get(name):
        draft.notes.append(
            f"It takes effect when {', '.join(domains)} next reloads, or on restart."
        )
    if not home.online:
        draft.notes.append(NOT_CHECKED)


@StoreSecret.handler
def store(home: Home, request: StoreSecret) -> Nothing:
    """Write the secret, and put the old file back if HA's check finds a new fault."""
    path = (home.folder.root / _FILE).resolve()
    # Made before the write, which also has the add-on remember the value that is replaced.
    masker = Masker([request.value, *home.masker.values])
    ha = None
    if home.online:
        ha = HA(home.ha.link, lambda: masker)
    with home.journal.lock():
        baseline = []
        if ha:
            baseline = check_config(ha)
            for domain in DOMAINS:
                is_in_effect(home, domain)  # which notes it, while the file's age still shows it
        before = home.folder.read_resolved(_FILE)
        if _stamp(home) != request.stamp:
            raise ConflictError(f"Somebody else changed {_FILE} meanwhile; nothing was written")
        write_atomic(path, set_secret(before, request.name, request.value), mode=0o600)
        was_broken = any(fault.blocks_loading for fault in baseline)
        if not ha or was_broken:
            return {}
        if faults := new_faults(check_config(ha), [fault.key for fault in baseline]):
            write_atomic(path, before or b"")
            # HA's message could hold a value too short to be masked, so only its place is given.
            place = ":".join(map(str, faults[0].place or ["the config"]))
            raise RolledBackError(
                f"With that value Home Assistant's check fails at {place}", "The old value is back."
            )
    return {}
