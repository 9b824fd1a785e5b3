"""What the gateway keeps between judgements must say the same as a fresh look."""

import asyncio
import json
import random

import aiohttp
import pytest

from handrail_addon.core_link import CoreLink, Endpoint
from handrail_addon.gateway import kept_states
from handrail_addon.gateway.deed import Deed
from handrail_addon.gateway.home_index import HomeIndex
from handrail_addon.gateway.kept_states import KeptStates
from handrail_addon.gateway.reach import Reach, template_index
from handrail_engine.ha.api import HA
from handrail_engine.home import Actor, Home
from handrail_engine.tree import Folder
from tests.addon.gateway.parties import Party

FLAGS = [f"input_boolean.flag_{number}" for number in range(6)]
SENSORS = [f"sensor.made_{number}" for number in range(60)]
READS = [
    "{{ states('ONE') }}",
    "{{ is_state('ONE', 'on') and states.TWO.state }}",
    "{{ states('ONE' | lower) }}",
    "{{ expand('ONE') | list | count }}",
    "{{ this.state | length }}{{ states('ONE') }}",
    "{{ area_entities('hall') | count }}",
]


def template_blocks(rng):
    def read():
        one, two = rng.sample(FLAGS + SENSORS[: len(blocks)], 2)
        return rng.choice(READS[:2] * 3 + READS).replace("ONE", one).replace("TWO", two)

    blocks = []
    for entity in SENSORS:
        name = entity.partition(".")[2]
        sensor = {"name": name, "state": read()}
        if rng.random() < 0.85:
            sensor["unique_id"] = name
        if rng.random() < 0.3:
            sensor["attributes"] = {rng.choice(["more", "source"]): read()}
        if rng.random() < 0.2:
            sensor["availability"] = read()
        block = {"sensor": [sensor]}
        if rng.random() < 0.15:
            block["triggers"] = [{"trigger": "state", "entity_id": rng.choice(FLAGS)}]
        blocks.append(block)
    opening = [{"action": "input_boolean.turn_on", "entity_id": FLAGS[0]}]
    lock = {"name": "Door", "unique_id": "door", "state": "{{ states('sensor.made_40') }}"}
    return [*blocks, {"lock": [lock | {"unlock": opening, "lock": [{"delay": 0}]}]}]


@pytest.fixture(scope="module")
def rig(make_rig):
    flags = {flag.partition(".")[2]: None for flag in FLAGS}
    config = {"input_boolean": flags | {"spare": None}, "group": {}}
    config["template"] = template_blocks(random.Random(1))
    return make_rig({"configuration.yaml": json.dumps(config)})


@pytest.fixture
async def links(rig):
    async def locate():
        return Endpoint(rig.url, f"{rig.url}/api/websocket")

    async with aiohttp.ClientSession() as session:
        made = [CoreLink(session, locate, rig.token) for _ in range(2)]
        yield made
        for link in made:
            await link.close()


def made_up(states):
    return {entity: state for entity, state in states.items() if entity.startswith("made.")}


async def test_the_kept_states_follow_every_kind_of_change(rig, links):
    own, other = links
    kept, rng = KeptStates(own), random.Random(1)

    def stir(count):
        for _ in range(count):
            entity = f"made.up_{rng.randrange(40)}"
            if rng.random() < 0.3 and HA(other).states(ids=[entity]).result():
                rig.rest("DELETE", f"/api/states/{entity}")
                continue
            attributes = {key: [rng.randrange(2)] for key in rng.sample("abc", rng.randrange(3))}
            body = {"state": rng.choice("xy"), "attributes": attributes}
            rig.rest("POST", f"/api/states/{entity}", body)

    for turn in range(40):
        if turn % 10 == 5:  # and what happens next goes unheard
            await own.close()
        await asyncio.to_thread(stir, rng.choice([0, 1, 3, 60]))
        now = await asyncio.to_thread(kept.now)
        fresh = await asyncio.to_thread(lambda: HA(other).states().result())
        assert made_up(now) == made_up(fresh)
        assert now.keys() == fresh.keys()
    assert own.connections == 5


async def test_core_is_left_in_peace_after_a_while(links, monkeypatch):
    monkeypatch.setattr(kept_states, "KEEP_SECONDS", 0)
    kept = KeptStates(links[0])
    assert await asyncio.to_thread(kept.now)
    await links[0].until_closed()
    assert FLAGS[0] in await asyncio.to_thread(kept.now)
    assert links[0].connections == 2


async def test_the_index_of_templates_reaches_what_reading_each_does(rig, links, monkeypatch):
    def reached():
        folder = Folder(rig.config_dir)
        home = Home(link=links[0], folder=folder, state_dir=rig.dir / "state", actor=Actor())
        reach = Reach(HomeIndex(home), lambda _: True)
        asked = [Deed("call", "input_boolean.turn_on", flag) for flag in FLAGS]
        asked += [Deed("config", entity=sensor) for sensor in SENSORS]
        asked += [Deed("call", "homeassistant.update_entity", sensor) for sensor in SENSORS]
        found = set()
        for root in asked:
            for deed in reach.all_of([root]):
                found.add((root, deed.kind, deed.entity, deed.counted, deed.guard, deed.opaque))
        return found, template_index.template_index(home.tree)

    indexed, index = await asyncio.to_thread(reached)
    assert min(map(len, (index.plain, index.defined, index.unsettled))) > 5
    monkeypatch.setattr(template_index, "_is_all_written", lambda _: False)
    one_by_one, index = await asyncio.to_thread(reached)
    assert not index.plain
    assert indexed == one_by_one
    assert any(row[4] == "locks" for row in indexed)


def test_a_member_that_joined_since_the_last_request_counts(rig, tmp_path):
    admin, agent = Party(rig.dir), Party(tmp_path)
    admin("gateway agent add claude --out", tmp_path)
    admin("gateway policy set -f - --confirm", stdin="rules: [allow: {action: '*'}]")
    for member, is_let_through in [("input_boolean.spare", True), (FLAGS[0], False)]:
        rig.rest("POST", "/api/services/group/set", {"object_id": "lot", "entities": [member]})
        agent("--no-wait svc call homeassistant.turn_on entity_id=group.lot", check=False)
        assert (rig.state(member)["state"] == "on") == is_let_through
