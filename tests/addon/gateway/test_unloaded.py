"""Files that were edited and not reloaded must not hide what Home Assistant would really do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.addon.gateway.parties import Party
from tests.support import until

MAIN = """
recorder: {commit_interval: 0}
history:
input_boolean: {bolt: {initial: true}, gate: , lamp: , chime: }
scene: !include scenes.yaml
template:
  - lock:
      - name: Front door
        unique_id: front_door
        state: "{{ is_state('input_boolean.bolt', 'on') }}"
        lock: {action: input_boolean.turn_on, entity_id: input_boolean.bolt}
        unlock: {action: input_boolean.turn_off, entity_id: input_boolean.bolt}
  - cover:
      - name: Gate
        unique_id: gate
        device_class: gate
        state: "{{ is_state('input_boolean.gate', 'on') }}"
        open_cover: {action: input_boolean.turn_on, entity_id: input_boolean.gate}
        close_cover: {action: input_boolean.turn_off, entity_id: input_boolean.gate}
  - button:
      - name: Buzzer
        unique_id: buzzer
        press: {action: lock.unlock, entity_id: lock.front_door}
  - triggers: {trigger: state, entity_id: input_boolean.chime}
    actions: {action: lock.unlock, entity_id: lock.front_door}
    sensor: {name: Chimed, unique_id: chimed, state: "{{ now().timestamp() }}"}
"""
UNLOCKING = "lock.unlock, entity_id: lock.front_door"
LIGHTING = "input_boolean.turn_on, entity_id: input_boolean.lamp"
HARMLESS = MAIN.replace(UNLOCKING, LIGHTING)
SCENES = "- {id: evening, name: Evening, entities: {cover.gate: open}}\n"
PRESS = "svc call button.press entity_id=button.buzzer"
CHIME = "svc call input_boolean.toggle entity_id=input_boolean.chime"
LAMP = "svc call input_boolean.toggle entity_id=input_boolean.lamp"
EVENING = "svc call scene.turn_on entity_id=scene.evening"


def listening(rig):
    """An add-on that starts after HA hears its reloads at once, and not at its next try."""
    rig.stop_addon()
    rig.start_addon()
    return rig


@pytest.fixture(scope="module")
def rig(make_rig):
    return listening(make_rig({"configuration.yaml": MAIN, "scenes.yaml": SCENES}))


@pytest.fixture(scope="module")
def admin(rig):
    admin = Party(rig.dir)
    admin("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    return admin


@pytest.fixture(scope="module")
def agent(admin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    admin("gateway agent add claude --out", folder)
    return Party(folder)


def call(rig, action, **data):
    rig.rest("POST", f"/api/services/{action.replace('.', '/')}", data)


def edit(rig, name, old, new):
    path = rig.config_dir / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def decision(admin, line):
    return admin.json("gateway policy test", line)["decision"]


def test_handrails_own_edit_of_the_same_file_raises_no_doubt(rig, admin, agent):
    admin("config write configuration.yaml -f - --confirm", stdin=f"{MAIN}\n# Tidied\n")
    assert agent.json(f"--no-wait {LAMP}")["status"] == "done"


def test_nor_does_an_edit_by_hand_of_something_else(rig, admin, agent):
    edit(rig, "configuration.yaml", "# Tidied", "# Tidied again")
    assert agent.json(f"--no-wait {LAMP}")["status"] == "done"


def test_calls_wait_while_ha_runs_other_templates_than_the_files_have(rig, admin, agent):
    assert decision(admin, PRESS) == decision(admin, CHIME) == "deny"
    (rig.config_dir / "configuration.yaml").write_text(HARMLESS)
    answers = [agent.json(f"--no-wait {line}") for line in (PRESS, CHIME)]
    assert rig.state("lock.front_door")["state"] == "locked"
    for answer in answers:
        assert "config reload template" in admin("gateway show", answer["id"]).out
        admin("gateway deny", answer["id"])

    call(rig, "template.reload")
    until(lambda: decision(admin, PRESS) == "allow", "the reload is recorded")
    call(rig, "input_boolean.turn_off", entity_id="input_boolean.lamp")
    agent(PRESS)
    states = [rig.state(entity)["state"] for entity in ("input_boolean.lamp", "lock.front_door")]
    assert states == ["on", "locked"]


def test_an_edit_that_was_loaded_and_taken_back_only_in_the_files(rig, admin, agent):
    path = rig.config_dir / "configuration.yaml"
    path.write_text(MAIN)
    call(rig, "template.reload")
    path.write_text(HARMLESS)
    until(lambda: decision(admin, PRESS) == "ask", "the reload is recorded")
    agent.ask(PRESS)
    assert rig.state("lock.front_door")["state"] == "locked"
    admin("config reload template")
    assert decision(admin, PRESS) == "allow"


def test_a_reload_in_ha_is_seen_of_an_entity_without_an_id(make_rig):
    text = "recorder: {commit_interval: 0}\nhistory:\ninput_boolean: {lamp: }\n"
    rig = make_rig({"configuration.yaml": f"{text}template: [sensor: {{name: One, state: '1'}}]\n"})
    admin = Party(listening(rig).dir)
    admin("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    edit(rig, "configuration.yaml", "'1'", "'2'")
    assert decision(admin, LAMP) == "ask"
    call(rig, "template.reload")
    until(lambda: decision(admin, LAMP) == "allow", "the reload is recorded")


def test_a_scene_that_is_not_reloaded_may_set_any_state(rig, admin, agent):
    edit(rig, "scenes.yaml", "open", "closed")
    # Now no scene's state is older than the edit, and only its history shows no reload.
    call(rig, "scene.turn_on", entity_id="scene.evening")
    call(rig, "input_boolean.turn_off", entity_id="input_boolean.gate")
    answer = agent.json(f"--no-wait {EVENING}")
    assert (rig.state("cover.gate")["state"], answer["status"]) == ("closed", "pending")
    assert decision(admin, LAMP) == "allow"
    call(rig, "scene.reload")
    until(lambda: decision(admin, EVENING) == "allow", "the reload is recorded")


BLUEPRINT = """
blueprint: {name: Buzzer, domain: template}
button:
  press: {action: lock.unlock, entity_id: lock.front_door}
"""


@pytest.fixture(scope="module")
def indirect_rig(make_rig):
    """What its buttons do is written outside the files that define them."""
    press = "press: {action: input_boolean.turn_off, entity_id: !secret buzz }"
    main = MAIN.replace(f"press: {{action: {UNLOCKING}}}", press)
    main += "  - {use_blueprint: {path: buzzer.yaml}, name: Side, unique_id: side}\n"
    files = {"configuration.yaml": main, "scenes.yaml": SCENES}
    files |= {"secrets.yaml": "buzz: input_boolean.bolt\nother: first\n"}
    rig = listening(make_rig(files | {"blueprints/template/buzzer.yaml": BLUEPRINT}))
    Party(rig.dir)("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    return rig


def test_a_secret_that_no_template_uses_raises_no_doubt(indirect_rig):
    admin = Party(indirect_rig.dir)
    admin("secret set other --confirm", stdin="second")
    assert decision(admin, LAMP) == "allow"
    edit(indirect_rig, "secrets.yaml", "second", "by hand")
    assert decision(admin, LAMP) == "allow"


def test_an_edited_secret_does_not_hide_what_ha_runs(indirect_rig):
    admin = Party(indirect_rig.dir)
    assert decision(admin, PRESS) == "deny"
    edit(indirect_rig, "secrets.yaml", "bolt", "lamp")
    assert decision(admin, PRESS) == "ask"
    call(indirect_rig, "button.press", entity_id="button.buzzer")
    assert indirect_rig.state("lock.front_door")["state"] == "unlocked"
    call(indirect_rig, "template.reload")
    assert decision(admin, PRESS) == "allow"


def test_nor_does_a_secret_that_handrail_has_set(indirect_rig):
    admin = Party(indirect_rig.dir)
    admin("secret set buzz --confirm", stdin="input_boolean.bolt")
    admin("config reload template")
    assert decision(admin, PRESS) == "deny"
    admin("secret set buzz --confirm", stdin="input_boolean.lamp")
    admin("secret set other --confirm", stdin="third")
    assert decision(admin, PRESS) == "ask"
    admin("config reload template")
    assert decision(admin, PRESS) == "allow"


def test_nor_does_an_edited_blueprint(indirect_rig):
    admin, line = Party(indirect_rig.dir), "svc call button.press entity_id=button.side"
    call(indirect_rig, "lock.lock", entity_id="lock.front_door")
    edit(indirect_rig, "blueprints/template/buzzer.yaml", UNLOCKING, LIGHTING)
    assert decision(admin, line) == "deny"
    admin("config check", check=False)
    assert decision(admin, line) == "deny"
    call(indirect_rig, "button.press", entity_id="button.side")
    assert indirect_rig.state("lock.front_door")["state"] == "unlocked"


SLOW = """
import asyncio

from homeassistant.components.template import config


async def async_setup(hass, _):
    validate = config.async_validate_config

    async def slowly(*args):
        hass.states.async_set("slow.reading", "done")
        await asyncio.sleep(0.5)
        return await validate(*args)

    config.async_validate_config = slowly
    return True
"""


@pytest.fixture(scope="module")
def slow_rig(make_rig):
    """As on a small board: a reload takes a while, and the recorder writes late."""
    manifest = '{"domain": "slow", "name": "Slow", "version": "1.0"}'
    main = HARMLESS.replace("{commit_interval: 0}", "{commit_interval: 2}\nslow:")
    files = {"configuration.yaml": main, "scenes.yaml": SCENES}
    files |= {"custom_components/slow/__init__.py": SLOW}
    rig = listening(make_rig(files | {"custom_components/slow/manifest.json": manifest}))
    Party(rig.dir)("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    return rig


def test_a_request_right_after_a_reload_waits_for_the_recorder_and_not_for_a_person(slow_rig):
    edit(slow_rig, "configuration.yaml", "name: Chimed", "name: Rang")
    call(slow_rig, "template.reload")
    assert decision(Party(slow_rig.dir), LAMP) == "allow"


@pytest.mark.parametrize("is_heard", [True, False])
def test_an_edit_while_ha_reloads_is_not_taken_for_loaded(slow_rig, is_heard):
    admin, path = Party(slow_rig.dir), slow_rig.config_dir / "configuration.yaml"
    harmless = path.read_text()
    call(slow_rig, "lock.lock", entity_id="lock.front_door")
    call(slow_rig, "template.reload")
    assert decision(admin, PRESS) == "allow"
    if not is_heard:
        slow_rig.stop_addon()
    edit(slow_rig, path.name, LIGHTING, UNLOCKING)
    slow_rig.rest("POST", "/api/states/slow.reading", {"state": "not yet"})
    with ThreadPoolExecutor() as pool:
        reloading = pool.submit(call, slow_rig, "template.reload")
        until(lambda: slow_rig.state("slow.reading")["state"] == "done", "HA has read the files")
        path.write_text(harmless)
        reloading.result()
    if not is_heard:
        slow_rig.start_addon()
    assert decision(admin, PRESS) == "ask"
    call(slow_rig, "button.press", entity_id="button.buzzer")
    assert slow_rig.state("lock.front_door")["state"] == "unlocked"


def test_an_edit_while_ha_starts_is_not_taken_for_loaded(make_rig):
    # HA imports this after it has read the config, and before any entity has a state.
    saving = f"""
from pathlib import Path

path = Path(__file__).parents[2] / "configuration.yaml"
path.write_text(path.read_text().replace({UNLOCKING!r}, {LIGHTING!r}))


async def async_setup(hass, _):
    return True
"""
    manifest = '{"domain": "system_log", "name": "Saving", "version": "1.0"}'
    files = {"configuration.yaml": MAIN, "scenes.yaml": SCENES}
    files |= {"custom_components/system_log/__init__.py": saving}
    rig = make_rig(files | {"custom_components/system_log/manifest.json": manifest})
    admin = Party(rig.dir)
    admin("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    assert UNLOCKING not in (rig.config_dir / "configuration.yaml").read_text()
    assert decision(admin, PRESS) == "ask"
    call(rig, "button.press", entity_id="button.buzzer")
    assert rig.state("lock.front_door")["state"] == "unlocked"


def test_an_entity_that_was_unavailable_for_a_while_has_not_been_reloaded(make_rig):
    text = "recorder: {commit_interval: 0}\nhistory:\ninput_boolean: {lamp: {initial: true}}\n"
    sensor = "{name: One, state: '1', availability: \"{{ is_state('input_boolean.lamp', 'on') }}\"}"
    rig = listening(make_rig({"configuration.yaml": f"{text}template: [sensor: {sensor}]\n"}))
    admin = Party(rig.dir)
    admin("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    edit(rig, "configuration.yaml", "'1'", "'2'")
    for state in ("unavailable", "1"):
        call(rig, "input_boolean.toggle", entity_id="input_boolean.lamp")
        until(lambda state=state: rig.state("sensor.one")["state"] == state, "it follows")
    assert decision(admin, LAMP) == "ask"


def test_a_reinstall_raises_no_doubt_and_hides_no_edit(make_rig):
    rig = make_rig({"configuration.yaml": MAIN, "scenes.yaml": SCENES})
    admin = Party(rig.dir)

    def after_a_reinstall(line):
        options = rig.addon.saved_options
        rig.reinstall_addon()
        rig.addon.saved_options = options
        listening(rig)
        admin("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
        return decision(admin, line)

    assert [after_a_reinstall(LAMP), after_a_reinstall(LAMP)] == ["allow", "allow"]
    (rig.config_dir / "configuration.yaml").write_text(HARMLESS)
    assert after_a_reinstall(PRESS) == "ask"
