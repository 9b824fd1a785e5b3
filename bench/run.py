"""Choose and run the benchmark's parts."""

import argparse
import os
import platform
import random

from . import edits, memory, sweep, targets, tasks, twin
from .site import Site, site

PARTS = ("targets", "commands", "memory", "tasks", "twin", "edits")
# Entities and automations.
HOMES = {"small": (50, 10), "3000": (3000, 300), "30000": (30_000, 3000)}


def main() -> None:
    """Print the results as Markdown."""
    parser = argparse.ArgumentParser(prog="script/bench", description="Time Handrail on the rig.")
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run; all by default")
    add(
        "--homes",
        nargs="+",
        choices=HOMES,
        default=list(HOMES),
        help="homes for `commands` and `memory`; 30000 also for `edits`",
    )
    add("--match", default="", metavar="A,B", help="only the commands that start so")
    add("--runs", type=int, default=3, help="timed runs of each, after one to warm up")
    add("--seed", type=int, default=random.randrange(10**6), help="fresh by default")
    args = parser.parse_args()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"# Benchmark\n\nSeed {args.seed}; Python {platform.python_version()}; {machine}.")
    swept = {}
    for name, size in HOMES.items():
        commands = "commands" in args.only and name in args.homes
        weighed = "memory" in args.only and name in args.homes and name in memory.PLANS
        others = {"targets", "tasks", "twin"} & set(args.only) if name == "3000" else set()
        fleet = "targets" in args.only and name != "30000"
        title = f"{size[0]:,} entities, {size[1]:,} automations"
        if not (commands or weighed or others or fleet):
            continue
        with site(*size, args.seed) as home:
            if "targets" in others:
                targets.off_site(home, max(7, args.runs))
                targets.loopback(home, max(7, args.runs))
                targets.checkout(home, args.runs)
                targets.without_addon(home, args.runs)
            if fleet:
                targets.fleet(home, title, max(7, args.runs))
            if commands:
                swept[name] = sweep.sweep(home, title, args.runs, args.match)
            if weighed:
                memory.memory(home, name, title)
            _on_the_middle_home(home, others, args.runs)
    if {"3000", "30000"} <= swept.keys():
        sweep.growth(swept["3000"], swept["30000"])
    if "edits" in args.only:
        edits.edits(args.seed, args.runs, large="30000" in args.homes)


def _on_the_middle_home(home: Site, parts: set[str], runs: int) -> None:
    if "tasks" in parts:
        tasks.tasks(home)
    if "twin" in parts:
        twin.twin(home, runs)
