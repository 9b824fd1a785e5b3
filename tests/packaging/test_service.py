"""The real `run` and `finish` under s6, with the real add-on.

Only s6-overlay's own parts are stood in for: /init, with-contenv and halt, in a temporary root.
"""

import os
import shlex
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from rig.install import ROOT

SERVICES = ROOT / "addon" / "rootfs" / "etc" / "s6-overlay" / "s6-rc.d"
JEMALLOC = next(map(str, Path("/usr/lib").glob("*/libjemalloc.so.2")), None)
needs_s6 = pytest.mark.skipif(not shutil.which("s6-svscan"), reason="s6 is not installed")


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def root(rig, tmp_path, monkeypatch, request):
    """Run the shared rig's add-on under s6 for one test; a parameter is the path of jemalloc."""
    jemalloc = getattr(request, "param", f"{tmp_path}/absent")
    for name in ("run", "finish"):
        text = (SERVICES / "handrail" / name).read_text()
        moved = text.replace("/command/", f"{tmp_path}/command/").replace(
            " /run/", f" {tmp_path}/run/"
        )
        moved = moved.replace("/usr/local/lib/libjemalloc.so.2", jemalloc)
        script(tmp_path / "scan" / "handrail" / name, moved)
    (tmp_path / "run" / "s6-linux-init-container-results").mkdir(parents=True)
    (tmp_path / "env").mkdir()
    arguments = shlex.join(rig.addon.command[3:])
    for name, text in {
        "init": (
            f'echo "$SUPERVISOR_TOKEN" > {tmp_path}/env/SUPERVISOR_TOKEN\n'
            f'exec env -i PATH="{tmp_path}/bin:$PATH" s6-svscan {tmp_path}/scan'
        ),
        "command/with-contenv": f'exec s6-envdir {tmp_path}/env "$@"',
        "run/s6/basedir/bin/halt": f"exec s6-svscanctl -t {tmp_path}/scan",
        "bin/python3": (
            f'echo $$ > {tmp_path}/pid; echo "$SUPERVISOR_TOKEN" > {tmp_path}/token\n'
            f'exec {sys.executable} "$@" {arguments}'
        ),
    }.items():
        script(tmp_path / name, f"#!/bin/sh\n{text}\n")
    rig.stop_addon()
    try:
        monkeypatch.setattr(rig.addon, "command", [str(tmp_path / "init")])
        rig.start_addon()
        yield tmp_path
    finally:
        rig.stop_addon()
        monkeypatch.undo()
        rig.start_addon()


def test_the_service_is_declared_as_s6_overlay_expects():
    assert (SERVICES / "handrail" / "type").read_text() == "longrun\n"
    assert (SERVICES / "handrail" / "dependencies.d" / "base").exists()
    assert (SERVICES / "user" / "contents.d" / "handrail").exists()
    assert all(os.access(SERVICES / "handrail" / name, os.X_OK) for name in ("run", "finish"))


@needs_s6
def test_the_add_on_gets_its_token_and_stops_without_an_error(rig, root):
    pid = int((root / "pid").read_text())
    assert (root / "token").read_text() == f"{rig.addon.token}\n"
    assert rig.stop_addon() == 0
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert not list((root / "run").rglob("exitcode"))


@needs_s6
def test_a_crash_halts_the_container_with_its_exit_code(rig, root):
    os.kill(int((root / "pid").read_text()), signal.SIGKILL)
    deadline = time.monotonic() + 30
    while rig.addon.running:
        assert time.monotonic() < deadline, "s6 kept the container up"
        time.sleep(0.05)
    (result,) = (root / "run").rglob("exitcode")
    assert result.read_text() == "137\n"


@needs_s6
@pytest.mark.skipif(not JEMALLOC, reason="jemalloc is not installed")
@pytest.mark.parametrize("root", [JEMALLOC], indirect=True, ids=["jemalloc"])
def test_the_add_on_works_on_jemalloc_which_knows_each_setting(rig, root, cli):
    pid = int((root / "pid").read_text())
    assert "libjemalloc" in Path(f"/proc/{pid}/maps").read_text()
    assert "configuration.yaml" in cli("config", "files").out
    assert "<jemalloc>" not in rig.addon.process.log.read_text()
