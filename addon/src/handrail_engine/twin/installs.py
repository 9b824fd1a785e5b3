"""The interpreters that have Core in them: one folder for each version, made through `uv`."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import filelock

from handrail_engine.errors import UsageError
from handrail_engine.util.disk import private_folder
from handrail_twin import allowed

from .launching import TwinError

PYTHON_VARIABLE = "HANDRAIL_TWIN_PYTHON"
_VERSION = re.compile(r"\d{4}\.\d{1,2}(\.\d+(b\d+)?)?")
_PYTHON = ">=3.14.2,<3.15"
# Core asks for these, and the twin never imports them.
_UNUSED_PACKAGES = ("uv", "grpcio", "pyric")
_MORE_PACKAGES = ("paho-mqtt",)
_UNUSED_FILES = ("botocore/data/*/", "homeassistant/components/*/translations/*.json")
_ASK_VERSION = "from homeassistant.const import __version__; print(__version__)"
_COMPILE = """
import contextlib, importlib, sys
for name in sys.argv[1:]:
    with contextlib.suppress(ImportError):
        importlib.import_module(name)
"""
Progress = Callable[[str], None]


def user_cache() -> Path:
    """Where a client keeps its twins."""
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.environ.get("XDG_CACHE_HOME") or default).expanduser() / "handrail" / "twin"


def checked_version(text: str) -> str:
    """A Core version as a user typed it: a release, or a month for its newest release."""
    version = text.strip().lower().removeprefix("v").removesuffix(".x")
    if not _VERSION.fullmatch(version):
        raise UsageError(f"{text!r} is not a Home Assistant version", "Write 2026.12 or 2026.12.4.")
    return version


def is_of(version: str, wanted: str) -> bool:
    """Whether a release is the wanted one, or of the wanted month."""
    return f"{version}.".startswith(f"{wanted}.")


def month_of(version: str) -> tuple[int, int]:
    """The year and month of a release."""
    year, month = checked_version(version).split(".")[:2]
    return int(year), int(month)


def version_of(python: Path) -> str:
    """The Core that an interpreter has."""
    return _run(f"{python} has no Home Assistant", python, "-I", "-c", _ASK_VERSION).strip()


class Installs:
    """The twins in one folder. A version's folder gets its name only when it is whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def versions(self) -> list[str]:
        """The installed releases, oldest first."""
        names = [path.name for path in self.folder.glob("*") if _VERSION.fullmatch(path.name)]
        return sorted(names, key=lambda name: list(map(int, re.findall(r"\d+", name))))

    def python(self, version: str) -> Path:
        """An installed release's interpreter."""
        return self.folder / version / "bin" / "python"

    def find(self, wanted: str | None) -> str | None:
        """The newest installed release that fits; with None, of any version."""
        fitting = [v for v in self.versions() if wanted is None or is_of(v, wanted)]
        return fitting[-1] if fitting else None

    def megabytes(self, version: str) -> int:
        """The space that a release takes."""
        files = (self.folder / version).rglob("*")
        return round(sum(path.lstat().st_size for path in files) / 1e6)

    def remove(self, version: str) -> None:
        """Delete an installed release."""
        with self._lock():
            doomed = (self.folder / version).rename(self._fresh_scratch())
            shutil.rmtree(doomed)

    def install(self, wanted: str | None, progress: Progress) -> str:
        """Install the newest release that fits; with None, the newest of all. Return it."""
        with self._lock():
            scratch = self._fresh_scratch()
            try:
                return self._install(scratch, wanted, progress)
            finally:
                progress("")
                shutil.rmtree(scratch, ignore_errors=True)

    def _lock(self) -> filelock.BaseFileLock:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return filelock.FileLock(private_folder(self.folder) / "lock")

    def _fresh_scratch(self) -> Path:
        scratch = self.folder / "unfinished"
        shutil.rmtree(scratch, ignore_errors=True)
        return scratch

    def _install(self, scratch: Path, wanted: str | None, progress: Progress) -> str:
        python = scratch / "bin" / "python"
        cache = scratch / "downloads"
        progress("Installing the twin: finding Python 3.14...")
        venv = ("venv", "--no-project", "--python", _PYTHON, scratch)
        _uv("find or download Python 3.14", "--no-cache", *venv)
        pins = _resolve(python, cache, wanted)
        version = pins["homeassistant"]
        if version in self.versions():
            return version
        progress(f"Installing the twin: downloading Home Assistant {version} (140 MB, once)...")
        packages = [f"{name}=={pin}" for name, pin in pins.items() if name not in _UNUSED_PACKAGES]
        install = ("pip", "install", "--no-deps", "--cache-dir", cache, "--python", python)
        _uv(f"install Home Assistant {version}", *install, *packages)
        progress("Installing the twin: trimming and compiling it...")
        shutil.rmtree(cache)
        _trim(next(scratch.glob("lib/python*/site-packages")))
        _run("Cannot compile the twin", python, "-I", "-c", _COMPILE, *_used_modules())
        scratch.rename(self.folder / version)
        return version


def _resolve(python: Path, cache: Path, wanted: str | None) -> dict[str, str]:
    """The version of each package that Core needs."""
    core = "homeassistant"
    if wanted:
        core += f"=={wanted}.*" if wanted.count(".") == 1 else f"=={wanted}"
    listed = _uv(
        f"find {core}",
        *("pip", "compile", "--no-header", "--no-annotate", "--python", python, "-"),
        *("--cache-dir", cache),
        stdin="\n".join([core, *_MORE_PACKAGES]),
    )
    return dict(line.split("==") for line in listed.split())


def _trim(packages: Path) -> None:
    for pattern in _UNUSED_FILES:
        for path in packages.glob(pattern):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != "en.json":
                path.unlink()


def _used_modules() -> list[str]:
    """The twin may write no bytecode, so importing these once saves seconds at each start."""
    domains = {*allowed.DOMAINS, *allowed.PLATFORMS, *allowed.ENTITY_DOMAINS}
    domains |= {"homeassistant", "mqtt", "webhook", "device_automation", "labs", "trace"}
    modules = []
    for domain in sorted(domains):
        for part in ("", ".config", ".trigger", ".condition", ".sensor", ".binary_sensor"):
            modules.append(f"homeassistant.components.{domain}{part}")  # noqa: PERF401
    return modules


def _uv(aim: str, *arguments: str | Path, stdin: str = "") -> str:
    from uv import find_uv_bin

    try:
        return _run(f"uv could not {aim}", find_uv_bin(), "--no-config", *arguments, stdin=stdin)
    except TwinError as error:
        hint = "The install must reach PyPI, and GitHub too if this machine lacks Python 3.14."
        raise TwinError(error.message, hint) from None


def _run(failure: str, *command: str | Path, stdin: str = "") -> str:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)  # noqa: S603
    except OSError as error:
        raise TwinError(f"{failure}: {error.strerror}") from None
    if done.returncode:
        reason = " ".join(done.stderr.split())[-600:] or f"exit code {done.returncode}"
        raise TwinError(f"{failure}: {reason}")
    return done.stdout
