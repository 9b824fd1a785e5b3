"""Where the home's files differ from what HA is running."""

from handrail_engine.changes.effects.runnables import Runnables
from handrail_engine.changes.effects.view import View
from handrail_engine.changes.impact import entries_of
from handrail_engine.changes.in_effect import has_hidden_id
from handrail_engine.changes.loaded import unedited
from handrail_engine.changes.reloads import reloadable
from handrail_engine.changes.restarts import needing_restart
from handrail_engine.changes.verifying import shows_settings
from handrail_engine.home import Home
from handrail_engine.journal.steps import FileEdit
from handrail_engine.protocol.common import Skipped
from handrail_engine.protocol.reports import ChangeStatus
from handrail_engine.protocol.sync import Difference
from handrail_engine.tree import Entry
from handrail_engine.tree.entries import KIND_OF_DOMAIN, Section
from handrail_engine.util.prose import some

_OLDER = "HA runs another version"
# HA reports the whole config of these.
_READ_BACK = ("automation", "script")


class Drift:
    """`rows` are certain. HA reports too little of the rest to tell: those are `skipped`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._view = View(home, home.states, home.tree, home.tree)
        self.rows: list[Difference] = []
        self.skipped: list[Skipped] = []
        self.warnings: list[str] = []

    def find(self) -> None:
        """Compare every entry, then look for sections that HA may not have loaded."""
        core = self._home.ha.send("get_config")
        can_reload = reloadable(self._home.ha.call("get_services"))
        self._compare_entries()
        needing = needing_restart(self._view, core.result(), can_reload)
        awaiting = self._awaiting_restart()
        loaded = core.result()["components"]
        for domain in sorted({*needing, *awaiting}):
            what = "needs a restart"
            if domain not in awaiting and domain not in loaded:
                what = "needs a restart, or failed to start"
            self._add("integration", domain, "", what)
        self._name_unknowns()

    def _add(self, kind: str, name: str, file: str, what: str, title: str = "") -> None:
        self.rows.append({"id": name, "kind": kind, "name": title, "file": file, "what": what})

    def _compare_entries(self) -> None:
        running = self._view.running
        entries = list(entries_of(self._home.tree, KIND_OF_DOMAIN).values())
        outdated = set()
        for kind in _READ_BACK:
            outdated.update(Runnables(self._view, kind).replaced)
        for entry in entries:
            if what := self._difference(entry, outdated):
                self._add(entry.kind, entry.id, entry.file, what, entry.name)
            outdated.difference_update(running.candidates(entry))
        leftovers = set(outdated)
        # What an unread file or a tagged id hides is not missing.
        if not self._home.tree.skipped and not any(map(has_hidden_id, entries)):
            leftovers.update(running.without_entry(KIND_OF_DOMAIN, entries))
        for entity_id in sorted(leftovers):
            self._add("entity", entity_id, "", "HA runs it, and it is not in the files")

    def _difference(self, entry: Entry, outdated: set[str]) -> str:
        running = self._view.running
        if running.disabled(entry) or has_hidden_id(entry):
            return ""
        if not running.runs(entry):
            can_be_found = entry.key or (entry.kind != "template" and entry.name)
            return "HA does not run it" if can_be_found else ""
        if outdated.intersection(running.candidates(entry)):
            return _OLDER
        state = running.state(entry)
        if state and not shows_settings(entry, state):
            return _OLDER
        return ""

    def _awaiting_restart(self) -> set[str]:
        """What Handrail has written since HA started, and no reload could bring in."""
        domains: set[str] = set()
        for record in self._home.journal.records():
            if record.in_force and record.epoch > self._view.started:
                domains.update(record.outcome.get("details", {}).get("needs_restart", ()))
        return domains

    def _name_unknowns(self) -> None:
        tree = self._home.tree
        by_hand = self._saved_by_others()
        doubtful = []
        for domain in tree.domains().keys() - {*_READ_BACK}:
            files: set[str] = set()
            for section in tree.sections(domain):
                if section.spot.value:
                    files.update(_files_of(section))
            if files & by_hand and not unedited(self._view, [domain]):
                doubtful.append(domain)
        if "template" in doubtful:
            doubtful.remove("template")
            reason = (
                "their file was saved outside Handrail, and HA does not say which version it runs."
                " `handrail config reload template` settles that"
            )
            self.skipped.append({"source": "template entities", "reason": reason})
        if doubtful:
            self.warnings.append(
                f"Saved outside Handrail since HA started, so perhaps not in effect:"
                f" {some(sorted(doubtful), 12)}."
            )

    def _saved_by_others(self) -> set[str]:
        """The files that were saved since HA started, and not last by Handrail."""
        home = self._home
        started = self._view.launched
        newer = set()
        for name in home.tree.files:
            if (home.folder.root / name).stat().st_ctime > started:
                newer.add(name)
        unexplained = set(newer)
        for record in home.journal.records():
            if not newer or record.epoch < started:
                break
            if record.status not in (ChangeStatus.DONE, ChangeStatus.ROLLED_BACK):
                continue
            for step in home.journal.steps(record.id):
                if isinstance(step, FileEdit) and step.name in newer:
                    newer.remove(step.name)
                    left = step.after if record.status == ChangeStatus.DONE else step.before
                    if left == home.tree.files[step.name]:
                        unexplained.remove(step.name)
        return unexplained


def _files_of(section: Section) -> set[str]:
    """The files that hold a section. Packages count under their own domains."""
    if section.domain != "homeassistant":
        return {scalar.file for scalar in section.scalars()}
    files: set[str] = set()
    for key, spot in section.spot.pairs().items():
        if key != "packages":
            files.update(scalar.file for scalar in spot.scalars())
    return files
