"""A runnable line for every command: its first example, on a home furnished to fit."""

import shlex
from dataclasses import dataclass

from handrail.context import TABLE
from handrail_commands.framework.command import Command, Effect

from .furniture import BOARD, TUNNEL

# An admin has no requests of their own to wait for.
ONLY_AGENTS = ("gateway wait", "gateway withdraw")
_ENTRY = {
    "auto": "alias: New\ntriggers: [{trigger: time, at: '06:00:00'}]\nactions: [{event: new}]\n",
    "script": "alias: New\nsequence: [{event: new}]\n",
    "scene": "name: New\nentities: {light.porch: 'on'}\n",
    "tpl": "name: New\nstate: \"{{ states('sensor.outdoor_temperature') }}\"\n",
    "helper": "name: New\nmin: 0\nmax: 9\n",
    "dash": BOARD.replace("Home", "New"),
}
# What to type where the example does not fit the home, and its stdin.
_INSTEAD: dict[str, tuple[str, str]] = {
    name: (arguments, stdin[0] if stdin else "")
    for name, arguments, *stdin in [
        ("app patch", "local_flows /flows -f -", "- {op: patch, id: n2, patches: {name: New}}\n"),
        ("area create", "Attic"),
        ("auto unset", "porch description"),
        ("auto why", "'Balcony Watering'"),
        ("backup delete", "Bench"),
        ("backup download", "Bench --force -o {scratch}/backup.tar"),
        ("backup restore", "Bench"),
        ("backup show", "Bench"),
        ("batch", "", "health\nent show sun.sun\n"),
        ("blueprint import", "{blueprint}"),
        ("camera show", "camera.porch -o {scratch}"),
        ("config diff", "{scratch}/checkout"),
        ("config pull", "{scratch}/checkout"),
        ("config push", "{scratch}/checkout"),
        ("change apply", "-f -", "- auto set porch mode single\n- tpl set dew_point state 6\n"),
        ("change show", ""),
        ("companion wireguard config", "-f -", TUNNEL.replace("0.2/", "0.3/")),
        ("integration delete", "sun"),
        ("integration add", "group"),
        ("integration step", "{flow} light"),
        ("integration options", "Lamps all=true"),
        ("config patch", "configuration.yaml --old Large --new Big"),
        ("integration reconfigure", "Lamps --options"),
        ("integration reload", "sun"),
        ("integration show", "sun"),
        ("config write", "scenes.yaml -f -", "[]\n"),
        ("dash create", "new-board -f -", BOARD),
        ("device rename", "Sun Star"),
        ("device replace", "Sun Backup --allow-partial"),
        ("device set-area", "Sun hall"),
        ("device set-label", "Sun critical"),
        ("device show", "Sun"),
        ("doctor ignore", "automation.balcony_watering --reason Known"),
        ("doctor unignore", "automation.water_budget"),
        ("ent disable", "light.hall"),
        ("ent enable", "sensor.sun_solar_azimuth"),
        ("ent expose", "'light.*' --remove"),
        ("ent ls", "--domain light"),
        ("ent rename", "input_boolean.guest_mode input_boolean.visitors"),
        ("floor create", "Roof"),
        ("gateway agent resume", "bench"),
        ("gateway agent revoke", "bench"),
        ("gateway approve", "{pending}"),
        ("gateway deny", "{pending}"),
        ("gateway policy set", "-f -", "rules: [{allow: {domain: light}}]"),
        ("gateway policy test", "'svc call light.turn_on entity_id=light.hall' --agent bench"),
        ("gateway show", "{pending}"),
        ("gateway wait", "{approved}"),
        ("gateway withdraw", "{withdrawn}"),
        ("helper create", "--domain input_number -f -", _ENTRY["helper"]),
        ("issues unignore", "powercalc/known"),
        ("label create", "Spare"),
        ("log show", "{log}"),
        ("ref replace", "light.porch light.hall"),
        ("ref validate", ""),
        ("secret set", "alarm_code", "not-a-real-one"),
        ("setup", "--force --dir {scratch}/setup --url {url} --token {token}"),
        ("trace show", "'Balcony Watering'"),
        ("watch", "'binary_sensor.*' --for 0.001s"),
    ]
}
# `mcp` is timed as an interface, and the twin by its own part of the benchmark.
# `confirm` costs what the change that it applies does.
_ELSEWHERE = ("mcp ", "confirm ", "test ", "twin ", "auto backtest ", "update rehearse ")
# These wait for a person, and time a `cat` and an `apply`.
_ELSEWHERE += tuple(f"{family} edit " for family in (*_ENTRY, "config"))


@dataclass(frozen=True)
class Line:
    """What is timed for a command. A change is previewed, and an action is a dry run."""

    command: Command
    text: str
    stdin: str


def every_line(**facts: str) -> list[Line]:
    """A line for each command in the table but those that are timed elsewhere."""
    lines = []
    for command in TABLE.all_commands():
        if command.name in _INSTEAD:
            arguments, stdin = _INSTEAD[command.name]
            words = [*command.name.split(), *shlex.split(arguments.format(**facts))]
        else:
            words, stdin = shlex.split(command.examples[0]), ""
            if "-f" in words:
                words[words.index("-f") + 1], stdin = "-", _ENTRY.get(command.family, "")
        words = [word for word in words if word != "--confirm"]
        words += ["--dry-run"] if command.effect is Effect.ACTION else []
        if not f"{command.name} ".startswith(_ELSEWHERE):
            lines.append(Line(command, shlex.join(words), stdin))
    return lines
