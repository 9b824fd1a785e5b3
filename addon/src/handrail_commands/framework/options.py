"""The options that every command takes, before or after its name."""

from typing import Annotated

from .command import Arg, Command, Effect

WRITE_ONLY = ("confirm", "plan", "dry_run", "backtest", "backup", "no_wait")


class Options:
    """Its constructor's signature is their definition."""

    def __init__(
        self,
        *,
        dir: Annotated[str, "the instance folder, whose .env names the home"] = "",
        config_dir: Annotated[
            str, Arg("work on a local config folder, without HA", (), "PATH")
        ] = "",
        all: Annotated[bool, "run it on every home under ~/.handrail, or under --dir"] = False,
        json: Annotated[bool, "print JSON, never cut"] = False,
        query: Annotated[str, Arg("narrow the JSON result", (), "JMESPATH")] = "",
        fields: Annotated[str, Arg("show only these fields, never cut", (), "A,B")] = "",
        top: Annotated[int | None, Arg("show the first N rows", (), "N")] = None,
        full: Annotated[bool, "do not cut the answer"] = False,
        tokensmax: Annotated[
            int | None, Arg("cut the answer at N tokens; 0 is off", (), "N")
        ] = None,
        tokens: Annotated[bool, "say how many tokens the answer takes"] = False,
        timeout: Annotated[float | None, Arg("give up after so long", (), "SECONDS")] = None,
        exit_code: Annotated[bool, "exit 1 on findings, or if a source was skipped"] = False,
        confirm: Annotated[bool, "make the change instead of previewing it"] = False,
        plan: Annotated[
            str, Arg("make it only if it is this preview, and accept its losses", (), "ID")
        ] = "",
        dry_run: Annotated[bool, "preview, even an action"] = False,
        backtest: Annotated[bool, "with a preview, replay the last 7 days through it"] = False,
        backup: Annotated[bool, "have Home Assistant make a backup first"] = False,
        no_wait: Annotated[bool, "behind a gateway, return an id for `gateway wait`"] = False,
    ) -> None:
        self.dir = dir
        self.config_dir = config_dir
        self.all = all
        self.json = json
        self.query = query
        self.fields = fields
        self.top = top
        self.full = full
        self.tokensmax = tokensmax
        self.tokens = tokens
        self.timeout = timeout
        self.exit_code = exit_code
        self.confirm = confirm
        self.plan = plan
        self.dry_run = dry_run
        self.backtest = backtest
        self.backup = backup
        self.no_wait = no_wait

    def given(self) -> list[str]:
        """The names of the options that are not at their default."""
        return [param.name for param in GLOBALS if getattr(self, param.name) != param.default]

    def writes(self, effect: Effect) -> bool:
        """Whether a command of this effect, run with these options, touches the home."""
        return not self.dry_run and (
            effect is Effect.ACTION or (effect is Effect.CHANGE and self.confirm)
        )


GLOBALS = Command(Options.__init__, "", Effect.LOCAL, (), 0).params
