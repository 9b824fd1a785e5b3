"""Stages 3 to 5 for a change that edits files: check, reload and verify with HA."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from handrail_engine.changes.effects.guard import Guard
from handrail_engine.changes.effects.pace import CHECK, note_pace
from handrail_engine.home.running import Running, identity
from handrail_engine.journal.steps import FileEdit
from handrail_engine.journal.store import Record
from handrail_engine.protocol.reports import WrittenEntry
from handrail_engine.tree.entries import integration, ref

from . import baseline, writing
from .checking import judge
from .draft import Draft
from .faults import Fault, Logged, alarm_withdrawn, capture_log, check_config, new_faults
from .file_plan import FilePlan
from .in_effect import in_effect_within, note_in_effect
from .loaded import note_loaded
from .verifying import settle, verify


class FileStages:
    """Made before the files are written, since it takes HA's check of the old ones."""

    def __init__(self, draft: Draft, plan: FilePlan, record: Record) -> None:
        self._draft = draft
        self._plan = plan
        self._record = record
        self._baseline: list[Fault] = []
        self._is_baseline_kept = False
        self._logged: list[Logged] = []
        self._now: Running | None = None
        record.touched += [ref(entry) for entry in (*plan.impact.written, *plan.impact.removed)]
        self._in_effect: list[str] = []
        if plan.running:
            self._in_effect = in_effect_within(draft.home, draft.files)
            kept = baseline.recall(draft.home)
            self._is_baseline_kept = kept is not None
            self._set_baseline(self._timed_check() if kept is None else kept)
            for entry_ref, entry in plan.impact.old.items():
                if not plan.running.runs(entry):
                    record.idle.append(entry_ref)

    def _timed_check(self) -> list[Fault]:
        began = time.monotonic()
        faults = check_config(self._draft.home.ha)
        note_pace(self._draft.home, [CHECK], time.monotonic() - began)
        return faults

    def _set_baseline(self, faults: list[Fault]) -> None:
        self._baseline = faults
        self._record.old_faults = [fault.key for fault in faults]

    def check(self, files: Sequence[FileEdit]) -> None:
        """Have HA check the written files; raise if a reload would not be safe."""
        if not self._plan.running:
            return
        home = self._draft.home
        with alarm_withdrawn(home.ha):
            faults = self._timed_check()
            known = self._record.old_faults + self._draft.known_faults
            if self._is_baseline_kept and new_faults(faults, known):
                self._check_the_old(files)
            judge(self._draft, self._plan, self._baseline, faults)
        baseline.keep(home, self._draft.tree, faults)

    def _check_the_old(self, files: Sequence[FileEdit]) -> None:
        """A fault that the kept check lacks may still be older than this change."""
        home = self._draft.home
        for edit in files:
            writing.swap_file(home, edit.name, edit.after, edit.before)
        self._set_baseline(check_config(home.ha))
        for edit in files:
            writing.swap_file(home, edit.name, edit.before, edit.after)

    def customize_first(self, save: Callable[[], None]) -> None:
        """HA applies `customize` as it writes a state, so a renamed entity must find it loaded."""
        if "homeassistant" in self._plan.reloads:
            self._expect_files()
            self._record.reloads = ["homeassistant"]
            save()
            writing.reload(self._draft.home.ha, self._record.reloads)

    def _expect_files(self) -> None:
        """A reload reads every file, so an edit made since the check would go in unchecked."""
        for name, data in self._draft.tree.files.items():
            writing.expect_file(self._draft.home, name, data)

    def reload(self, save: Callable[[], None], listening: ExitStack) -> None:
        """Reload all but automations, and read HA's log until `listening` ends."""
        plan = self._plan
        record = self._record
        before = self._plan.running
        if before is None or not plan.reloads:
            return
        home = self._draft.home
        self._expect_files()
        due = [domain for domain in plan.reloads if domain not in (*record.reloads, "automation")]
        record.reloads = plan.reloads
        keys = map(identity, plan.impact.new.values())
        record.registered = [list(key) for key in keys if key and key not in before.rows]
        save()
        if plan.start_template:
            writing.start_template_integration(home.ha)
        self._unregister(due)
        self._logged = listening.enter_context(capture_log(home.ha))
        writing.reload(home.ha, due)

    def reload_automations(self, guard: Guard) -> None:
        """Reload automations, then wait until HA runs everything."""
        plan = self._plan
        home = self._draft.home
        if "automation" in plan.reloads:
            with guard.stage("automations"):
                self._unregister(["automation"])
                writing.reload(home.ha, ["automation"])
        if plan.running and plan.reloads:
            self._now = settle(self._draft, plan)

    def _unregister(self, domains: list[str]) -> None:
        """Remove the registry entries of the entries that go.

        That is done before the reload, so that an entry which takes another's place gets its id.
        """
        before = self._plan.running
        if not before:
            return
        entity_ids = []
        for entry in self._plan.impact.removed:
            if entry.key and integration(entry) in domains:
                entity_ids += before.candidates(entry)
        writing.unregister(self._draft.home.ha, entity_ids)

    def verify(self) -> list[WrittenEntry]:
        """Return the written entries as HA now runs them; raise if it does not."""
        home = self._draft.home
        note_in_effect(home, self._draft.tree, set(self._in_effect) - set(self._plan.reloads))
        if self._now is None:
            return []
        entries = verify(self._draft, self._plan, self._now, self._logged)
        writing.unregister(home.ha, self._now.ghosts(self._draft.registered))
        note_loaded(home, self._draft.tree, self._plan.reloads)
        note_in_effect(home, self._draft.tree, self._plan.reloads)
        return entries
