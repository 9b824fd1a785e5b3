"""The rig and the installed `handrail` command, as fixtures."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from rig import Rig
from rig.install import core_folder

HANDRAIL = Path(sys.executable).with_name("handrail")
# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The rig is on loopback, which a developer's proxy cannot reach.
os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}"
# No test downloads a twin by accident.
os.environ["HANDRAIL_TWIN_PYTHON"] = str(core_folder() / "bin" / "python")


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    """The small home, shared by all tests of a worker: leave it as you found it."""
    with Rig(tmp_path_factory.mktemp("rig")) as running:
        yield running


@pytest.fixture(scope="module")
def make_rig(tmp_path_factory):
    """`make_rig(config, **options)` starts a rig that runs until the module's last test."""
    with contextlib.ExitStack() as stack:

        def make(config=None, **options):
            return stack.enter_context(Rig(tmp_path_factory.mktemp("rig"), config, **options))

        yield make


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        """The `code`, `message` and `hint` on the last line of stderr, under --json."""
        return json.loads(self.err.splitlines()[-1])["error"]


@pytest.fixture
def cli(request, tmp_path_factory):
    """Run `handrail` against `rig` (default: the `rig` fixture; False: no instance).

    A value of None in `env` unsets that variable. With `check`, a non-zero exit fails the test.
    """
    home = tmp_path_factory.mktemp("home")
    ours = ("HANDRAIL_", "HA_", "COMPANION_", "GATEWAY_", "XDG_")
    base = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    base.pop("CI", None)
    base |= {"HOME": str(home), "HANDRAIL_MANUAL_MODE": "off"}
    base["HANDRAIL_TWIN_PYTHON"] = os.environ["HANDRAIL_TWIN_PYTHON"]

    def run(*args, stdin=None, env=None, rig=None, check=True, cwd=home):
        if rig is None:
            rig = request.getfixturevalue("rig")
        merged = base | {"HANDRAIL_DIR": rig.dir if rig else None} | (env or {})
        done = subprocess.run(
            [HANDRAIL, *map(str, args)],
            input=stdin or "",
            env={key: str(value) for key, value in merged.items() if value is not None},
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
            check=False,
        )
        if check and done.returncode:
            pytest.fail(f"handrail {args} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return Result(done.returncode, done.stdout, done.stderr)

    return run
