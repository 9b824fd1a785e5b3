"""The add-on's memory, with the Python and the packages that its image has."""

import subprocess
import time
from collections.abc import Iterator

from handrail_addon.idle_memory import FORGET_SECONDS, IDLE_SECONDS
from rig.install import ROOT, base_python, uv

from .site import Site
from .timing import table, verdict

DAY_OF_CHANGES = 50
IMAGE_PYTHON = "3.13"


def memory(home: Site) -> None:
    """Its resident memory after start, and over three days' worth of changes."""
    rig, venv = home.rig, home.scratch / "image"
    subprocess.run([uv(), "venv", "-q", "-p", base_python(IMAGE_PYTHON), venv], check=True)
    install = [uv(), "pip", "install", "-q", "--compile-bytecode", "--python", str(venv)]
    subprocess.run([*install, "-r", ROOT / "addon" / "requirements.txt"], check=True)
    rig.stop_addon()
    rig.addon.command = [str(venv / "bin" / "python"), *rig.addon.command[1:]]
    rig.addon.env["PYTHONPATH"] = str(ROOT / "addon" / "src")
    rig.start_addon()

    def rows() -> Iterator[list[object]]:
        idle = home.addon_mb()
        yield ["idle, after start", idle, ""]
        with home.route(None) as route:
            for day in (1, 2, 3):
                edit = "auto set porch description 'day {} take {}' --confirm\n"
                lines = "".join(edit.format(day, take) for take in range(DAY_OF_CHANGES))
                done = route.cli("batch", f"{lines}doctor\n")
                assert not done.failed, done.out[-500:]
                time.sleep(IDLE_SECONDS + 2)
                yield [f"just after {day * DAY_OF_CHANGES} changes", home.addon_mb(), ""]
        time.sleep(FORGET_SECONDS)
        idle = home.addon_mb()
        yield ["idle again", idle, verdict(idle, 90)]

    table("The add-on's memory", ["when", "MB", "target"], rows())
