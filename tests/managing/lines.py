"""Command lines without the cost of a process each."""

from pathlib import Path

import pytest

from handrail.context import TABLE
from handrail.frontends.session import Session
from handrail_commands.dispatch.parser import parse_line
from handrail_commands.framework.host import Host
from handrail_commands.framework.options import Options
from handrail_commands.output import render
from handrail_engine.errors import HandrailError


class Local(Host):
    """Reaches this machine's files, as a shell does."""

    def path(self, name):
        return Path(name)


class Lines:
    """Runs command lines in this process, which spares each a start; answers are JSON."""

    def __init__(self, rig):
        self._session = Session(Options(dir=str(rig.dir)))

    def __call__(self, line, stdin=None):
        with self._session.running(parse_line(TABLE, line), Local(stdin)) as result:
            return render.to_json(result)

    def confirm(self, line, stdin=None):
        done = self(f"{line} --confirm", stdin)
        assert done["status"] == "done", done
        return done

    def undo(self, done):
        return self.confirm(f"undo {done['id']}")

    def error(self, line, stdin=None):
        with pytest.raises(HandrailError) as caught:
            self(line, stdin)
        return caught.value
