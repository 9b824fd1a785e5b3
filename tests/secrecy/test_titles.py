"""A call's values are part of its title, which the journal shows to every later reader."""

import json

import pytest

from handrail_commands.framework.options import Options
from tests.addon.gateway.parties import Party
from tests.secrecy.conftest import over_mcp


@pytest.mark.parametrize(
    ("secret", "lead"),
    [("zzTell-Schlüssel", ""), ('zzTell"quoted', ""), ("zzTell-" + "long" * 10, "word " * 34)],
)
def test_a_secret_in_a_call_does_not_reach_a_model_by_its_title(rig, secret, lead):
    admin = Party(rig.dir)
    admin("secret set in_a_title --confirm", stdin=secret)
    admin("svc call persistent_notification.create -d", json.dumps({"message": lead + secret}))
    failed, listed = over_mcp(Options(dir=str(rig.dir)))("change ls --top 1 --json")
    assert not failed
    assert "persistent_notification.create" in listed
    assert "zzTell" not in listed


def test_a_title_shows_letters_as_they_were_typed_and_spells_out_what_is_invisible(rig):
    line = "svc call persistent_notification.create message=Tür\u202eauf --dry-run --json"
    assert r"Tür\u202eauf" in Party(rig.dir)(line).json["title"]
