"""The problems in the files, and the integrations that did not start."""

import re
from collections import defaultdict

from handrail_engine.checks import Located, check_entries
from handrail_engine.diagnosis.entities.absent import why_not_running
from handrail_engine.diagnosis.entities.survey import Survey
from handrail_engine.ha.entities import FAILED_STATES
from handrail_engine.home.running import identity
from handrail_engine.references import Sources
from handrail_engine.tree import Entry, Tree

from .problems import Problem, Problems, sign

_KINDS = ("template", "helper", "scene")
# An integration that is configured in YAML has no config entry to show its failure.
SETUP_FAILED = re.compile(
    r"(?:Setup failed for (?:custom integration )?'|Error during setup of component )(\w+)"
)
PLATFORM_FAILED = re.compile(r"Error while setting up (\w+) platform for \w+")


def add_integrations(survey: Survey, problems: Problems, loaded: set[str]) -> None:
    """The config entries and the integrations in YAML that failed to set up."""
    by_owner = defaultdict(list)
    for entity_id, row in survey.view.rows.items():
        if survey.value(entity_id) == "unavailable":
            by_owner[row["config_entry_id"] or row["platform"]].append(entity_id)
    for entry_id, entry in survey.entries.items():
        if entry["state"] not in FAILED_STATES:
            continue
        message = f"{entry['title']}: {entry['state'].replace('_', ' ')}"
        if entry["reason"]:
            message += f": {entry['reason']}"
        command = f"log --component {entry['domain']}"
        problem = Problem("error", "integration", entry["domain"], message, command)
        problem.identity = problem.entry_id = entry_id
        problem.entities = sorted(by_owner[entry_id])
        problems.add(problem, *problem.entities)
    for line in survey.log.lines:
        match = SETUP_FAILED.match(line.message)
        if match and match[1] in loaded:
            continue
        match = match or PLATFORM_FAILED.match(line.message)
        if not match or (match.re is PLATFORM_FAILED and _has_recovered(match[0], loaded)):
            continue
        message = ": ".join(filter(None, [line.message.splitlines()[0], survey.log.reason(line)]))
        problem = Problem("error", "integration", match[1], message, f"log show {line.id}")
        problem.entities = sorted(filter(survey.absence, by_owner[match[1]]))
        problems.add(problem, *problem.entities)


def _has_recovered(complaint: str, loaded: set[str]) -> bool:
    """HA lists a platform as loaded, such as `rest.sensor`, once a set-up of it has worked."""
    *_, platform, _, _, domain = complaint.split()
    return f"{platform}.{domain}" in loaded


def add_files(survey: Survey, problems: Problems, tree: Tree) -> None:
    """Files that do not load, removed syntax, and entries that HA does not run."""
    for fatal in tree.skipped:
        if fatal.fatal:
            problems.add(_in_file("error", fatal.file, fatal.line, fatal.message))
    for block in survey.around.legacy_blocks():
        problem = _of_check(block, f"{block.file}:{block.line}", "config modernize")
        problem.identity = block.finding.about.partition(",")[0]
        problem.traits = [block.finding.code, *block.entity_ids]
        problems.add(problem, *filter(survey.absence, block.entity_ids))
    for kind in _KINDS:
        for entry in tree.entries(kind):
            if _is_idle(survey, entry):
                _add_idle(survey, problems, entry)


def add_unknown_domains(survey: Survey, problems: Problems, tree: Tree, loaded: set[str]) -> None:
    """Top-level keys that are no integration's name, such as a misspelt one."""
    asked = {}
    for domain in sorted(tree.domains().keys() - loaded):
        asked[domain] = survey.ha.send("manifest/get", integration=domain)
    for domain, reply in asked.items():
        if reply.result_or(None, "not_found") is None:
            section = tree.sections(domain)[0]
            message = f"there is no integration {domain}, so HA ignores all that is under it"
            problems.add(_in_file("error", section.file, section.line, message))


def add_warnings(problems: Problems, tree: Tree) -> None:
    """Duplicate keys and the like, unless the entry that they cost has been told."""
    for warning in tree.warnings:
        if f"{warning.file}:{warning.line}" not in problems.idle:
            problems.add(_in_file("warning", warning.file, warning.line, warning.message))


def _in_file(severity: str, file: str, line: int | None, message: str) -> Problem:
    problem = Problem(severity, "config", f"{file}:{line}", message, "config check", (file, line))
    problem.identity = f"{file}:{sign(message)}"
    return problem


def _is_idle(survey: Survey, entry: Entry) -> bool:
    running = survey.view.running
    if not identity(entry) or str(entry.key).startswith("!"):
        return False
    return not running.disabled(entry) and not running.runs(entry)


def _add_idle(survey: Survey, problems: Problems, entry: Entry) -> None:
    """HA drops a whole block for one invalid entity, so the others go beneath the first."""
    entity_ids = survey.view.entities_of(entry)
    block = (entry.block_slot or entry.slot).included()
    block_place = f"{block.doc.name}:{block.line}"
    place = entry.file, entry.line
    problem = problems.idle.get(block_place)
    if problem:
        problem.add("config", entry.id, "is in the same block, and does not run either", place)
    else:
        command = f"ent why {entity_ids[0]}" if entity_ids else "config check"
        message = why_not_running(survey, entry)
        problem = problems.add(Problem("error", "config", entry.id, message, command, place))
    problems.idle[block_place] = problems.idle[entry.place] = problem
    for entity_id in filter(survey.absence, entity_ids):
        problems.roots.setdefault(entity_id, problem)


def add_checks(survey: Survey, problems: Problems, sources: Sources) -> None:
    """The checks' findings in templates, helpers and scenes. What is missing is a `reference`."""
    mentions = {}
    for source in sources.items:
        if source.entry and source.kind in _KINDS and source.spot is source.entry.slot:
            mentions[source.entry] = source.found
    for located in check_entries(mentions, survey.around, mentions):
        entry = located.entry
        finding = located.finding
        if entry is None or entry.place in problems.idle or finding.code.startswith("missing_"):
            continue
        if finding.may_be_meant:
            continue
        entity_id = survey.view.running.entity_id(entry)
        name = entity_id or entry.id
        if finding.code == "unavailable_entity" and finding.about in problems.roots:
            place = located.file, located.line
            problems.roots[finding.about].add("config", name, finding.message, place)
        elif not _is_told(problems, name, located):
            command = f"ent why {entity_id}" if entity_id else "config check"
            problems.add(_of_check(located, name, command))


def _is_told(problems: Problems, name: str, located: Located) -> bool:
    root = problems.roots.get(name)
    return root is not None and root.place == (located.file, located.line)


def _of_check(located: Located, name: str, command: str) -> Problem:
    finding = located.finding
    severity = "error" if finding.certain else "warning"
    place = located.file, located.line
    problem = Problem(severity, "config", name, finding.message, command, place)
    problem.identity = f"{name}:{finding.code}"
    problem.traits = [finding.code, finding.about, finding.value]
    return problem
