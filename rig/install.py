"""Install Home Assistant Core, once per version, into a virtual environment under .rig/."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from rig.errors import RigError

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".rig"
DEFAULT_VERSION = "2026.12.x"
PYTHON = ("3.14", 2)
FRONTEND = "home-assistant-frontend"

# Installed on top of the integrations that Core always loads.
INTEGRATIONS = (
    "blueprint", "conversation", "demo", "energy", "group", "hassio", "history", "intent", "isal",
    "logbook", "lovelace", "mcp", "mcp_server", "mqtt", "recorder", "repairs", "search", "sun",
    "system_log", "template", "trace", "webhook",
)  # fmt: skip


def core_folder(version: str | None = None) -> Path:
    """Where a Core is, or will be, installed; `version` is like 2026.12.4 or 2026.12.x."""
    version = version or os.environ.get("HANDRAIL_RIG_HA") or DEFAULT_VERSION
    if not re.fullmatch(r"\d{4}\.\d+(\.(x|\d+(b\d+)?))?", version):
        raise RigError(f"{version!r} is not a Home Assistant version like 2026.12.4 or 2026.12.x")
    return CACHE / f"core-{version}"


def core_python(version: str | None = None) -> Path:
    """The interpreter that has that Core in it, installed if need be."""
    venv = core_folder(version)
    version = venv.name.removeprefix("core-")
    stamp = venv / "installed"
    recipe = hashlib.sha256(repr(INTEGRATIONS).encode()).hexdigest()
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "install.lock"):
        if not stamp.exists() or stamp.read_text() != recipe:
            print(f"Installing Home Assistant {version} (1 GB, once)...", file=sys.stderr)
            _install(venv, version)
            stamp.write_text(recipe)
    return venv / "bin" / "python"


def uv() -> str:
    """The uv that script/setup installed, else the one on PATH."""
    found = shutil.which("uv", path=ROOT / ".tools" / "bin") or shutil.which("uv")
    if found is None:
        raise RigError("uv is not installed: run script/setup")
    return found


def _install(venv: Path, version: str) -> None:
    python = venv / "bin" / "python"
    if not python.exists():
        _run(uv(), "venv", "--no-project", "--clear", "--python", base_python(*PYTHON), venv)
    pip = (uv(), "pip", "install", "--no-config", "--python", python)
    series = version.removesuffix(".x")
    _run(*pip, f"homeassistant=={series}" + (".*" if series.count(".") == 1 else ""))

    package = next(venv.glob("lib/python*/site-packages/homeassistant"))
    # The frontend reaches package indexes later than the Core release that pins it.
    pins = (package / "package_constraints.txt").read_text()
    constraints = venv / "constraints.txt"
    constraints.write_text(pins.replace(f"{FRONTEND}==", f"{FRONTEND}<="))
    wanted = [each.replace(f"{FRONTEND}==", f"{FRONTEND}<=") for each in _requirements(package)]
    _run(*pip, "--constraint", constraints, *wanted)


def _requirements(package: Path) -> list[str]:
    """What the manifests of our integrations, and of all they depend on, ask for."""
    source = (package / "bootstrap.py").read_text()
    source += (package / "generated" / "entity_platforms.py").read_text()
    # Importing bootstrap needs the very requirements we are after, so read its lists as text.
    lists = re.findall(
        r"^(?:DEFAULT_INTEGRATIONS = \{|from \.components import \()(.*?)^[})]",
        source,
        re.MULTILINE | re.DOTALL,
    )
    pending = {*INTEGRATIONS, *re.findall(r'^    "?(\w+)', "".join(lists), re.MULTILINE)}
    pending.update(re.findall(r'^    [A-Z_]+ = "(\w+)"$', source, re.MULTILINE))
    check_script = (package / "scripts" / "check_config.py").read_text()
    found = set(re.findall(r'"(colorlog==[\d.]+)"', check_script))
    seen: set[str] = set()
    while pending:
        seen.add(domain := pending.pop())
        path = package / "components" / domain / "manifest.json"
        if path.exists():
            manifest = json.loads(path.read_text())
            found.update(manifest.get("requirements", []))
            related = manifest.get("dependencies", []) + manifest.get("after_dependencies", [])
            pending.update(set(related) - seen)
    return sorted(found)


def base_python(series: str, least: int = 0) -> str:
    """A Python such as 3.14, from patch `least` on: this machine's, else uv's or micromamba's."""
    prefix = CACHE / f"python{series}"
    if (prefix / "bin" / "python").exists():
        return str(prefix / "bin" / "python")
    env = {**os.environ, "UV_PYTHON_INSTALL_DIR": str(CACHE / "uv-python"), "UV_HTTP_RETRIES": "0"}
    find = [uv(), "python", "find", "--no-project", "--system", f"~={series}.{least}"]
    for command in (find, [uv(), "python", "install", "--no-bin", series], find):
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        if command is find and done.returncode == 0:
            return done.stdout.strip()
    if shutil.which("micromamba") is None:
        raise RigError(f"Python {series} is needed and uv could not download it: put one on PATH")
    _run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"python={series}")
    return str(prefix / "bin" / "python")


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RigError(f"`{' '.join(map(str, command[:4]))}` failed:\n{done.stderr[-3000:]}")
