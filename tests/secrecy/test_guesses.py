"""A right guess at a secret gets the same answer as a wrong one."""

import re

import pytest

from tests.addon.gateway.parties import Party
from tests.secrecy.conftest import through_gateway

# A secret, a password entity's value, a plain-text code, one with letters, and a word.
GUESSES = [("4711", "4712"), ("975310", "975311"), ("8642", "8643"), ("zzPIN1", "zzPIN2")]
GUESSES += [("zzword", "zzward")]
NEW = "alias: Guess\nid: guess\ndescription: 'GUESS'\ntriggers: []\nactions: []"
PROBES = [
    ("ent show GUESS", None),
    ("config grep GUESS", None),
    ("ent ls --state GUESS", None),
    ("svc call persistent_notification.create message=GUESS --dry-run", None),
    ("auto create -f -", NEW),
    ("auto create -f -", NEW.replace("actions: []", "actions: [{delay: GUESSx GUESS}]")),
    ("auto set hooked description GUESS", None),
    ("dash set ui-board views.0.title GUESS", None),
]


def answer(ask, line, stdin, guess):
    failed, text = ask(line.replace("GUESS", guess), stdin and stdin.replace("GUESS", guess))
    return failed, re.sub(r"(--plan|handrail confirm) \S+", "", text).replace(guess, "GUESS")


@pytest.mark.parametrize(("right", "wrong"), GUESSES)
def test_an_echo_confirms_nothing(ask, right, wrong):
    for line, stdin in PROBES:
        assert answer(ask, line, stdin, right) == answer(ask, line, stdin, wrong), line


def test_nor_does_another_spelling_or_the_start_of_a_secret(ask):
    line = "dash set ui-board views.0.title GUESS"
    assert answer(ask, line, None, """'"\\x397531\\x30"'""") == answer(
        ask, line, None, """'"\\x397531\\x31"'"""
    )
    line = """ent show "a 'GUESS... b" """
    assert answer(ask, line, None, "zz-in-a-m") == answer(ask, line, None, "zz-in-a-n")


def test_sending_every_pin_shows_none(ask):
    every = " ".join(map(str, range(4000, 9000)))
    failed, text = ask(f"auto set hooked variables.note '{every}'")
    assert not failed, text
    assert len({pin in text for pin in ("4711", "4712", "8642", "8643")}) == 1
    assert "code: <redacted>" in ask(f"config grep 'code|{every[3500:3900]}'")[1]


def test_what_an_agent_wrote_confirms_nothing_when_it_is_read_back(rig):
    ask = through_gateway(rig)
    assert not ask("svc call input_text.set_value entity_id=input_text.note 'value=4710 4711'")[0]
    assert rig.state("input_text.note")["state"] == "4710 4711"
    rig.stop_addon()
    rig.start_addon()
    assert "<redacted> <redacted>" in ask("ent show input_text.note")[1]
    assert "4710" in Party(rig.dir)("ent show input_text.note").out


def test_an_agent_cannot_write_a_guess_over_a_stored_code(rig):
    ask = through_gateway(rig)
    whole = ask("auto cat hooked")[1].replace("code: <redacted>", "code: 'GUESS'")
    for line, stdin in (
        ("auto set hooked actions.0.data.code \"'GUESS'\"", None),
        ("auto apply hooked -f -", whole),
    ):
        refusal = answer(ask, line, stdin, "8642")
        assert (refusal, "agent may not" in refusal[1]) == (answer(ask, line, stdin, "8643"), True)


def test_a_plan_id_cannot_be_worked_out_from_the_files(rig, cli):
    line = ("auto", "set", "hooked", "alias", "Other", "--json")
    offline = cli(*line, "--config-dir", rig.config_dir, rig=False).json
    online = Party(rig.dir / "agent").json("", *line)
    assert (online["steps"], online["plan"][:12] != offline["plan"]) == (offline["steps"], True)
