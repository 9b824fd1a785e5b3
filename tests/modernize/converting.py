"""`config modernize` on files alone, and Home Assistant's own reading of the result."""

import json
import subprocess

from handrail_engine.editing.modernize.legacy_moves import move_legacy
from handrail_engine.editing.modernize.outcome import Outcome
from handrail_engine.editing.modernize.respelling import respell
from handrail_engine.tree import Folder
from handrail_engine.tree.layout import comments
from rig import core_python

# Core's schemas keep three old keys as they are, and treat them as the new ones when a step runs.
_ORACLE = """
import asyncio, json, logging, sys
from annotatedyaml import loader
from homeassistant import core
from homeassistant.components.automation.config import PLATFORM_SCHEMA
from homeassistant.components.script.config import SCRIPT_ENTITY_SCHEMA
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script_variables import ScriptVariables
from homeassistant.helpers.template import Template
from homeassistant.util.yaml import substitute

logging.disable()
for tag in ("!secret", "!env_var"):
    loader.add_constructor(tag, lambda _, node: "00:00:01")
SAME = {"data_template": "data", "service_template": "action", "event_data_template": "event_data"}

def as_run(schema):
    def validate(step):
        return {SAME.get(key, key): value for key, value in schema(step).items()}
    return validate

for kind in ("call_service", "event"):
    cv.ACTION_TYPE_SCHEMAS[kind] = as_run(cv.ACTION_TYPE_SCHEMAS[kind])

def plain(value):
    if isinstance(value, ScriptVariables):
        return list(map(plain, value.variables.items()))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(plain, value))
    return value.template if isinstance(value, Template) else repr(value)

def unshared(value):
    if isinstance(value, dict):
        return {key: unshared(item) for key, item in value.items()}
    return list(map(unshared, value)) if isinstance(value, list) else value

def validated(root, domain, config):
    try:
        if use := config.pop("use_blueprint", None):
            blueprint = loader.load_yaml(f"{root}/blueprints/{domain}/{use['path']}")
            inputs = {}
            for name, about in (blueprint.pop("blueprint").get("input") or {}).items():
                for name, about in ((about or {}).get("input") or {name: about}).items():
                    inputs[name] = (about or {}).get("default")
            config = substitute(blueprint, inputs | (use.get("input") or {})) | config
        schema = PLATFORM_SCHEMA if domain == "automation" else SCRIPT_ENTITY_SCHEMA
        config = schema(unshared(config))
        config.pop("hide_entity", None)
        return plain(config)
    except Exception:
        return "invalid"

def of_home(root):
    top = loader.load_yaml(root + "/configuration.yaml")
    found = []
    for home in [top, *((top.get("homeassistant") or {}).get("packages") or {}).values()]:
        for key, value in home.items():
            domain = key.partition(" ")[0]
            if domain in ("automation", "script") and value:
                items = value.values() if domain == "script" else value
                items = [value] if isinstance(items, dict) else items
                found += [validated(root, domain, dict(item)) for item in items]
    return found

async def main():
    core.HomeAssistant("/nonexistent")
    print(json.dumps([of_home(root) for root in json.load(sys.stdin)]))
asyncio.run(main())
"""


def validated(*roots):
    """For each folder, every automation and script as Core's schemas return it."""
    done = subprocess.run(
        [core_python(), "-c", _ORACLE],
        input=json.dumps(list(map(str, roots))),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def write(root, files):
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def _pass(root):
    outcome = Outcome(Folder(root).load(), Folder(root).secrets())
    move_legacy(outcome, lambda _block, _entity: True, lambda _entity: False)
    respell(outcome, None)
    return outcome


def all_comments(tree):
    return {comment for name in tree.files for comment in comments(tree.document(name))}


def modernize(root):
    """Convert a folder in place. No comment may be lost, and nothing may be left for next time."""
    before = all_comments(Folder(root).load())
    outcome = _pass(root)
    write(root, outcome.files)
    again = _pass(root)
    assert again.files == {}
    assert all_comments(again.tree) == before
    return outcome
