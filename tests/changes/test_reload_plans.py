"""`config reload` and `restart` load what the files hold at that moment, so a plan covers them."""

import pytest

from tests.changes.home import accept, value
from tests.managing.lines import Lines

CONFIG = """\
homeassistant: {{latitude: {latitude}, longitude: 4.9}}
template:
  - sensor: [{{name: Probe, unique_id: probe, state: "{{{{ {state} }}}}"}}]
"""


@pytest.fixture(scope="module")
def rig(make_rig):
    return make_rig({"configuration.yaml": CONFIG.format(latitude=52.1, state=1)})


def save(rig, latitude=52.1, state=1):
    text = CONFIG.format(latitude=latitude, state=state)
    (rig.config_dir / "configuration.yaml").write_text(text)


@pytest.mark.parametrize("line", ["config reload template", "restart"])
def test_a_plan_does_not_load_what_was_saved_after_it(rig, line):
    do = Lines(rig)
    save(rig, state=2)
    plan = do(f"{line} --dry-run")["plan"]
    assert do(f"{line} --dry-run")["plan"] == plan
    save(rig, state=3)
    assert do.error(f"{line} --confirm --plan {plan}").code == "plan_changed"
    assert value(rig, "sensor.probe") == "1"


def test_nor_a_secret_that_was_saved_after_it(rig):
    do = Lines(rig)
    secrets = rig.config_dir / "secrets.yaml"
    secrets.write_text("level: first-value\n")
    plan = do("restart")["plan"]
    secrets.write_text("level: second-value\n")
    assert do.error(f"restart --confirm --plan {plan}").code == "plan_changed"


def test_new_coordinates_are_not_done_while_the_home_zone_stays(rig):
    do = Lines(rig)
    save(rig)
    assert not do("config reload")["restart_needed"]
    save(rig, latitude=48.5)
    done = do("config reload")
    assert rig.ws("get_config")["latitude"] == 48.5
    assert rig.state("zone.home")["attributes"]["latitude"] == 52.1
    assert done["restart_needed"]
    assert any("zone.home" in note for note in done["notes"])
    assert do("config reload")["restart_needed"]


def test_nor_is_an_edit_of_them(rig):
    do = Lines(rig)
    do.confirm("restart")
    text = CONFIG.format(latitude=40.5, state=1)
    done = accept(do, "config write configuration.yaml -f -", text)
    assert rig.ws("get_config")["latitude"] == 40.5
    assert rig.state("zone.home")["attributes"]["latitude"] != 40.5
    assert done["restart_needed"]


def test_a_home_zone_of_ones_own_may_be_anywhere(make_rig):
    text = CONFIG.format(latitude=52.1, state=1)
    text += "zone: [{name: Home, latitude: 52.2, longitude: 4.8}]\n"
    rig = make_rig({"configuration.yaml": text})
    assert rig.state("zone.home")["attributes"]["latitude"] == 52.2
    assert not accept(Lines(rig), "config reload homeassistant")["restart_needed"]
