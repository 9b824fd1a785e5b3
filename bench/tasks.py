"""Twelve everyday tasks, done as the manual's core page routes them: calls and tokens."""

import re
import statistics
import time
from collections.abc import Iterator

from handrail.context import TABLE
from handrail_commands.manual import pages
from handrail_commands.output.narrow import tokens

from .lines import BOARD
from .site import Site
from .timing import HANDRAIL, Mcp, process, table, verdict

SENSOR = "name: Twice\nstate: \"{{ states('sensor.outdoor_temperature') | float * 2 }}\""
# The task, its lines, their stdin, and what the last answer must say. A preview is then confirmed.
TASKS = [
    ("What broke?", ["doctor"], "", "notify.mobile_app_old_phone"),
    ("Why didn't X run?", ["auto why 'Balcony Watering'"], "", "sensor.balcony_soil_moisture"),
    ("Daily report", ["health", "changes --since 24h"], "", "input_number.outdoor_raw"),
    ("Is this sensor normal?", ["ent anomalies 'Outdoor Temperature'"], "", "spike"),
    ("What belongs to this device?", ["ent related sensor.sun_next_dawn"], "", "sun_next_dusk"),
    ("Who turned it on?", ['ent who "Grandma\'s Reading Lamp"'], "", "ealthy"),
    ("Dangling references", ["ref validate"], "", "light.porch_lantern_old"),
    ("Disable X", ["auto disable 'Water Budget'"], "", "off"),
    ("Edit an automation", ["auto set porch triggers.0.at 07:30:00"], "", "Done"),
    ("Create a template sensor", ["tpl create -f -"], SENSOR, "Done"),
    ("Build a dashboard", ["dash create garden-board -f -"], BOARD, "Done"),
    ("Rename", ["ent rename input_boolean.guest_mode input_boolean.guests"], "", "Done"),
]


def tasks(home: Site) -> None:
    """Run them over MCP. This changes the home, so it comes last."""
    counts = []
    core_words = set(re.findall(r"[a-z]+", pages.page(TABLE, "")))
    for value in [8, 8.2, 8.1] * 7 + [85, 8.1, 8.2]:
        reading = {"entity_id": "input_number.outdoor_raw", "value": value}
        home.rig.rest("POST", "/api/services/input_number/set_value", reading)
    time.sleep(6)  # the recorder commits every five seconds

    def rows() -> Iterator[list[object]]:
        with home.route(None) as route, Mcp([HANDRAIL, "mcp", "--allow-writes"], route.env) as mcp:
            for task, lines, stdin, wanted in TASKS:
                names = [re.match(r"[a-z]+( [a-z]+\b(?![._]))?", line)[0] for line in lines]  # type: ignore[index]
                assert set(" ".join(names).split()) <= core_words, names
                answers = [mcp.call("handrail", command=line, stdin=stdin) for line in lines]
                if plan := re.search(r"handrail confirm \S+", answers[-1].out):
                    answers.append(mcp.call("handrail", command=plan[0]))
                solved = wanted in answers[-1].out and not any(each.failed for each in answers)
                counts.append(len(answers))
                shown = ", ".join(f"`{name}`" for name in names) + (", confirmed" if plan else "")
                size = sum(tokens(answer.out) for answer in answers)
                yield [task, shown, len(answers), size, "yes" if solved else "NO"]

    table("Everyday tasks", ["task", "commands", "calls", "tokens", "answered"], rows())
    with home.route(None) as route:
        env = route.env | {"HANDRAIL_MANUAL_MODE": "progressive"}
        lines = (["health"], ["ent", "show", "sun.sun"], ["auto", "ls"])
        manual = sum(tokens(process([HANDRAIL, *line], env).err) for line in lines)
    middle = statistics.median(counts)
    print(f"\nMedian calls: {middle:g}, {verdict(middle, 2)}.")
    print(f"Manual tokens over `health`, `ent show`, `auto ls`: {manual}, {verdict(manual, 1700)}.")
