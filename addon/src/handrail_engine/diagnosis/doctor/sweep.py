"""Run every part of the sweep, each after those whose problems may be the cause of its own."""

from handrail_engine.changes.aftercare import troubles
from handrail_engine.diagnosis.entities.explaining import Explainer
from handrail_engine.diagnosis.entities.statistics import Validations
from handrail_engine.diagnosis.entities.survey import Survey
from handrail_engine.diagnosis.startup import RECOVERY_ADVICE, SAFE_MODE, recovery_cause
from handrail_engine.diagnosis.why import Examiner
from handrail_engine.home import Home
from handrail_engine.protocol.common import Skipped
from handrail_engine.protocol.gateway import ListSuspended
from handrail_engine.protocol.health import ListRepairs, Repair
from handrail_engine.protocol.policy_rules import ListStaleRules
from handrail_engine.protocol.requests import Role
from handrail_engine.references import collect
from handrail_engine.util.json import Json

from . import config, dashboards
from .entities import EntitySweep
from .logged import LogSweep
from .problems import Problem, Problems
from .runnables import RunnableSweep

# What only other commands find out.
_LEFT_OUT = (
    "HA's own check of the files (`config check`)",
    "why a sound automation did not fire (`auto why`)",
    "whether a value is right (`ent why`)",
)
_CHECKED_ALWAYS = ("integrations", "references", "repairs")


class Sweep:
    """One sweep of a home."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._problems = Problems()
        self.skipped: list[Skipped] = []
        self.checked: list[str] = []
        self.unchecked: list[str] = []

    def run(self) -> list[Problem]:
        """The problems, the gravest first."""
        self._home.accept_recovery()
        core = self._home.ha.call("get_config")
        if core.get("recovery_mode"):
            self._add_recovery()
        else:
            self._add_mode(core)
            self._add_all(core)
        return self._problems.gravest_first()

    def _add_recovery(self) -> None:
        """Nothing is loaded, so all else would only be a symptom."""
        message = f"{recovery_cause(self._home)}. {RECOVERY_ADVICE}"
        self._problems.add(Problem("error", "core", "recovery mode", message, "config check"))
        self.unchecked.append("anything else, as HA has loaded none of the config")

    def _add_mode(self, core: Json) -> None:
        if core.get("safe_mode"):
            self._problems.add(Problem("error", "core", "safe mode", SAFE_MODE, "restart"))
        if core["state"] != "RUNNING":
            message = "HA is starting or stopping, so some findings may pass by themselves"
            self._problems.add(Problem("warning", "core", "not running", message, "health"))

    def _add_all(self, core: Json) -> None:
        home = self._home
        problems = self._problems
        validations = Validations(home.ha)
        resources = home.ha.send("lovelace/resources")
        examiner = Examiner(home, history=False)
        survey = Survey(home, examiner.around)
        entities = EntitySweep(Explainer(survey), problems)
        sources = collect(home)
        examiner.expect_all()
        for source in sources.items:
            if source.kind not in ("automation", "script"):
                survey.known.expect(source.found)

        config.add_integrations(survey, problems, set(core["components"]))
        if survey.tree:
            config.add_files(survey, problems, survey.tree)
            config.add_unknown_domains(survey, problems, survey.tree, set(core["components"]))
        entities.add_dead()
        entities.add_references(sources)
        RunnableSweep(examiner, problems, entities).add_all()
        if survey.tree:
            config.add_warnings(problems, survey.tree)
            config.add_checks(survey, problems, sources)
        entities.add_ghosts()
        statistics = entities.add_statistics(validations)
        dashboards.add_resources(survey, problems, resources.result_or([], "unknown_command"))
        dashboards.add_views(survey, problems, sources)
        self._add_own_affairs()
        self._add_repairs(survey, statistics)
        LogSweep(survey, examiner, problems).add_all()

        self.skipped = [*sources.skipped, *survey.log.skipped]
        self.unchecked = [*dict.fromkeys(survey.unchecked), *_LEFT_OUT]
        self._note_checked(survey, examiner)

    def _note_checked(self, survey: Survey, examiner: Examiner) -> None:
        automations = len(examiner.all("automation"))
        self.checked = [
            f"{automations} automations and {len(examiner.all('script'))} scripts",
            f"{len(survey.states)} entities",
            *_CHECKED_ALWAYS,
            "dashboards",
        ]
        if survey.tree:
            self.checked.append("the YAML files")
        if not survey.log.skipped:
            self.checked.append("the log")
        for name in ("the long-term statistics", "the energy settings"):
            if name not in survey.unchecked:
                self.checked.append(name)

    def _add_own_affairs(self) -> None:
        """Handrail's own changes, and the gateway's policy."""
        home = self._home
        for trouble in troubles(home):
            name = trouble["change"]
            command = f"change show {name}"
            self._problems.add(
                Problem(trouble["severity"], "change", name, trouble["message"], command)
            )
        if home.actor.agent or not home.offers(Role.QUERY, ListStaleRules.op):
            return
        for rule in home.ask(ListStaleRules()):
            name = f"rule {rule['rule']}"
            self._problems.add(
                Problem("warning", "policy", name, rule["message"], "gateway policy show")
            )
        for agent in home.ask(ListSuspended()):
            message = (
                "It is suspended, as the add-on was restored from a backup."
                " Let it in again, unless you had revoked it."
            )
            self._problems.add(Problem("warning", "agent", agent, message, "gateway agent ls"))

    def _add_repairs(self, survey: Survey, statistics: set[str]) -> None:
        has_legacy = bool(survey.around.legacy_blocks())
        for repair in self._home.handle(ListRepairs(), self._home)["items"]:
            if self._is_told(repair, statistics) or (has_legacy and _is_of_legacy(repair)):
                continue
            severity = "info" if repair["severity"] == "warning" else "warning"
            self._problems.add(Problem(severity, "repair", repair["id"], repair["title"], "issues"))

    def _is_told(self, repair: Repair, statistics: set[str]) -> bool:
        if repair["domain"] == "sensor":
            return repair["id"].endswith(tuple(statistics))
        subject = repair["entity_id"]
        return subject in self._problems.roots or subject in self._problems.beneath


def _is_of_legacy(repair: Repair) -> bool:
    return "platform_integration_no_support" in repair["id"] and "template" in repair["id"]
