"""The page for beginners is run as it is printed."""

import os
import re
import subprocess
from pathlib import Path

from tests.conftest import HANDRAIL
from tests.support import entity_ids, files_of

PAGE = Path(__file__).parents[2] / "docs" / "first-steps.md"


def steps():
    """Each block's commands, and the lines that it says they print; `...` stands for any text."""
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        if kind == "sh":
            yield block, []
            continue
        lines = block.splitlines()
        commands = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        yield "\n".join(commands), [line for line in lines if not line.startswith("$ ")]


def test_every_command_works_and_prints_what_the_page_shows(rig, tmp_path):
    env = {"HOME": str(tmp_path), "PATH": f"{HANDRAIL.parent}:{os.environ['PATH']}", "CI": "1"}
    env["no_proxy"] = "127.0.0.1"
    before = files_of(rig.config_dir)
    for commands, promised in steps():
        # With no terminal to ask at, the token comes through stdin.
        script = commands.replace("http://homeassistant.local:8123", f"{rig.url} --token -")
        done = subprocess.run(
            ["bash", "-ec", script],
            input=rig.token,
            env=env,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        for line in promised:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"^{pattern}$", done.stdout, re.MULTILINE), done.stdout
    notices = rig.ws("persistent_notification/get")
    (notice,) = [notice for notice in notices if notice["message"] == "It works"]
    data = {"notification_id": notice["notification_id"]}
    rig.ws("call_service", domain="persistent_notification", service="dismiss", service_data=data)
    assert files_of(rig.config_dir) == before
    assert not [name for name in entity_ids(rig) if "practice" in name]
