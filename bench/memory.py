"""The add-on's memory, with the Python, the packages and the allocator that its image has."""

import ctypes.util
import os
import re
import subprocess
import time
from collections.abc import Iterator

from handrail_addon.idle_memory import FORGET_SECONDS, IDLE_SECONDS
from rig.install import ROOT, base_python, uv

from .site import Site
from .timing import table, verdict

DAY_OF_CHANGES = 50
IMAGE_PYTHON = "3.13"
RUN_SCRIPT = ROOT / "addon/rootfs/etc/s6-overlay/s6-rc.d/handrail/run"
# By home: the days of work, and the target in MB.
PLANS = {"3000": (3, 90), "30000": (1, 300)}


def _allocator() -> dict[str, str]:
    """What the run script exports, with this machine's jemalloc; nothing if it has none."""
    library = os.environ.get("HANDRAIL_BENCH_JEMALLOC") or ctypes.util.find_library("jemalloc")
    if not library:
        return {}
    exported = re.findall(r"export (\w+)=(\S+)", RUN_SCRIPT.read_text())
    return dict(exported) | {"LD_PRELOAD": library}


def _restart_as_in_the_image(home: Site) -> None:
    rig, venv = home.rig, home.scratch / "image"
    subprocess.run([uv(), "venv", "-q", "-p", base_python(IMAGE_PYTHON), venv], check=True)
    install = [uv(), "pip", "install", "-q", "--compile-bytecode", "--python", str(venv)]
    subprocess.run([*install, "-r", ROOT / "addon" / "requirements.txt"], check=True)
    rig.stop_addon()
    rig.addon.command = [str(venv / "bin" / "python"), *rig.addon.command[1:]]
    rig.addon.env["PYTHONPATH"] = str(ROOT / "addon" / "src")
    rig.addon.env.update(_allocator())
    rig.start_addon()


def memory(home: Site, name: str, title: str) -> None:
    """Its resident memory after start, after each day's worth of changes, and when idle."""
    days, target = PLANS[name]
    _restart_as_in_the_image(home)

    def rows() -> Iterator[list[object]]:
        yield ["idle, after start", home.addon_mb(), ""]
        with home.route(None) as route:
            for day in range(1, days + 1):
                edit = "auto set porch description 'day {} take {}' --confirm\n"
                lines = "".join(edit.format(day, take) for take in range(DAY_OF_CHANGES))
                done = route.cli("batch", f"{lines}doctor\n")
                assert not done.failed, done.out[-500:]
                time.sleep(IDLE_SECONDS + 3)
                yield [f"just after {day * DAY_OF_CHANGES} changes", home.addon_mb(), ""]
            # Something that keeps asking must not keep the config in memory.
            for _ in range(FORGET_SECONDS // IDLE_SECONDS):
                route.cli("ent show sun.sun")
                time.sleep(IDLE_SECONDS)
        idle = home.addon_mb()
        yield ["idle again", idle, verdict(idle, target)]

    allocator = "jemalloc" if _allocator() else "no jemalloc, unlike the image"
    table(f"The add-on's memory: {title}; {allocator}", ["when", "MB", "target"], rows())
