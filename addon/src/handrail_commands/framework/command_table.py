"""The command table. A family is a module or package, imported when it is first used."""

import copy
import importlib
import itertools
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from .command import Command

SHARED_FAMILIES = "handrail_commands.families"
ALIASES = {"addon": "app"}


class Family(NamedTuple):
    """The commands that start with one word."""

    name: str
    summary: str
    commands: dict[str, Command]


class CommandTable:
    """The families in some packages. One family may have a part in each of them."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages
        self._loaded: dict[str, Family] = {}

    @cached_property
    def _packages_by_family(self) -> dict[str, list[str]]:
        packages = defaultdict(list)
        for package in self._packages:
            for name in _module_names(importlib.import_module(package)):
                packages[name].append(package)
        return packages

    def family_names(self) -> list[str]:
        """Every family, without importing any."""
        return sorted(self._packages_by_family)

    def family(self, name: str) -> Family:
        """One family, with its commands."""
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def for_line(self, argv: Sequence[str]) -> "CommandTable":
        """A table that is enough to run a line: of a large family, the modules that name it."""
        for family, verb in itertools.pairwise(argv):
            if family in self._packages_by_family and family not in self._loaded:
                part = self._load(family, naming=f'"{family} {verb}')
                if f"{family} {verb}" in part.commands:
                    table = copy.copy(self)
                    table._loaded = {family: part}  # noqa: SLF001
                    return table
                break
        return self

    def all_commands(self) -> list[Command]:
        """Every command of every family."""
        commands: list[Command] = []
        for name in self.family_names():
            commands += self.family(name).commands.values()
        return commands

    def _load(self, name: str, naming: str = "") -> Family:
        """A family's modules hold commands, or lists of them named COMMANDS."""
        parts = [
            importlib.import_module(f"{package}.{name}")
            for package in self._packages_by_family[name]
        ]
        submodules = {}
        for part in parts:
            for module_name in _module_names(part):
                if not naming or naming in _source(part, module_name):
                    submodules[module_name] = importlib.import_module(
                        f"{part.__name__}.{module_name}"
                    )
        commands = {}
        for module in (*parts, *(submodules[key] for key in sorted(submodules))):
            for member in (*getattr(module, "COMMANDS", ()), *vars(module).values()):
                if isinstance(member, Command):
                    commands[member.name] = member
        summary = (parts[0].__doc__ or "").partition("\n")[0]
        return Family(name, summary, commands)


def _module_names(package: ModuleType) -> list[str]:
    names = []
    for folder in getattr(package, "__path__", ()):
        names += [path.name.removesuffix(".py") for path in Path(folder).iterdir()]
    return [name for name in names if name.isidentifier() and not name.startswith("_")]


def _source(package: ModuleType, name: str) -> str:
    return Path(package.__path__[0], f"{name}.py").read_text("utf-8")
