"""Where legacy template entities go, what their text becomes, and what is left."""

import random

import pytest

from handrail_engine.tree import Folder, dump
from handrail_engine.tree.legacy import legacy_entities
from tests.modernize.converting import modernize, write

MAIN = "configuration.yaml"
FINE = "      fine: {value_template: x}\n"


def sensors(*entities):
    return "sensor:\n  - platform: template\n    sensors:\n" + "".join(entities)


@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_block_is_converted_where_it_stands(tmp_path, bom, newline):
    before = """\
# Climate
sensor:
  - platform: template
    scan_interval: 30
    sensors:
      # Inside
      dew:
        friendly_name: 'Dew point'  # rounded
        entity_id: sensor.a
        value_template: >
          {{ 1 }}

          # no comment

      # Outside
      frost:  # seldom
        unique_id: !secret frost
        value_template: "{{ 2 }}"

sun:
"""
    after = """\
# Climate
template:
  - sensor:
      # Inside
      - default_entity_id: sensor.dew
        name: 'Dew point'  # rounded
        state: >
          {{ 1 }}

          # no comment

      # Outside
      # seldom
      - default_entity_id: sensor.frost
        name: frost
        unique_id: !secret frost
        state: "{{ 2 }}"

sun:
"""
    write(tmp_path, {MAIN: bom + before.replace("\n", newline)})
    assert modernize(tmp_path).left == []
    assert (tmp_path / MAIN).read_bytes().decode() == bom + after.replace("\n", newline)


def test_other_platforms_stay_and_a_list_file_gets_a_neighbour(tmp_path):
    other = "# Clock\n- platform: time_date\n"
    legacy = "# Sums\n- platform: template\n  sensors:\n    a:\n      value_template: x\n"
    write(tmp_path, {MAIN: "sensor: !include sensors.yaml\n", "sensors.yaml": f"{other}\n{legacy}"})
    assert {name: data.decode() for name, data in modernize(tmp_path).files.items()} == {
        MAIN: "sensor: !include sensors.yaml\ntemplate: !include templates.yaml\n",
        "sensors.yaml": other,
        "templates.yaml": "# Sums\n- sensor:\n"
        "    - default_entity_id: sensor.a\n      name: a\n      state: x\n",
    }


@pytest.mark.parametrize(
    ("text", "moved", "reason"),
    [
        (sensors(FINE, "      a: {value_template: x, state_class: total}\n"), 0, "`state_class`"),
        (sensors(FINE, "      A B: {value_template: x}\n"), 0, "the key A B"),
        (sensors(FINE, "      a: {friendly_name: x}\n"), 0, "lacks `value_template`"),
        (sensors(FINE, "      a:\n"), 0, "no settings"),
        (sensors(FINE, "    entity_namespace: x\n"), 0, "`entity_namespace`"),
        (sensors(), 0, "names no entity"),
        ("number: {platform: template}\n", 0, "never had"),
        (sensors(FINE, "      a: {value_template: &t x}\n") + "notify: {x: *t}\n", 1, "anchor &t"),
        (sensors(FINE, "      a: {value_template: x, unique_id: u}\n")
         + "template: [{sensor: {unique_id: u, state: x}}]\n", 1, "also defined at"),
        (sensors(FINE, "      a: {value_template: x}\n")
         + "template: [{sensor: {name: A, state: x}}]\n", 1, "also defined at"),
        ("vacuum:\n  platform: template\n  vacuums:\n    a: {start: [], battery_level_template: 1}\n    b: {start: []}\n", 1, "battery"),
    ],
)  # fmt: skip
def test_what_has_no_exact_form_is_left_and_named(tmp_path, text, moved, reason):
    write(tmp_path, {MAIN: text})
    count = len(legacy_entities(Folder(tmp_path).load()))
    outcome = modernize(tmp_path)
    assert len(outcome.moved) == moved
    assert len(legacy_entities(outcome.tree)) == count - moved
    assert [reason in left.reason for left in outcome.left] == [True]


def test_a_secret_is_not_moved_out_of_its_reach(tmp_path):
    block = "platform: template\nsensors:\n  a: {value_template: !secret near}\n"
    files = {"sub/s.yaml": block, "sub/secrets.yaml": "near: x\n"}
    write(tmp_path, files | {MAIN: "sensor: !include sub/s.yaml\n"})
    outcome = modernize(tmp_path)
    assert outcome.files == {}
    assert "!secret near" in outcome.left[0].reason


class RandomHome:
    """Legacy sensors in every layout, with what each is to become."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice
        self.files = {}
        self.wanted = {}
        self.count = 0

    def number(self):
        self.count += 1
        return self.count

    def comment(self):
        return self.pick(["", "", f"# c{self.number()}\n", f"\n# c{self.number()}\n\n"])

    def under(self, head, text):
        return f"{head}\n" + "".join(f"  {line}" for line in text.splitlines(keepends=True))

    def file(self, text, folder="inc"):
        name = f"{folder}/f{self.number()}.yaml"
        self.files[name] = self.comment() + text
        return name

    def entity(self, anchors):
        key = f"e{self.number()}"
        wanted = {"default_entity_id": f"sensor.{key}", "name": key, "state": "{{ 1 }}"}
        self.wanted[key] = wanted
        lines = [self.pick(['value_template: "{{ 1 }}"\n', "value_template: >-\n  {{ 1 }}\n"])]
        if self.pick([0, 1]):
            lines.append(f"{self.comment()}friendly_name: N{key}  # c{self.number()}\n")
            wanted["name"] = f"N{key}"
        if self.pick([0, 1]):
            lines.insert(self.pick([0, 1]), f"entity_id:\n  - a.b  # c{self.number()}\n")
        form = self.pick(["block", "block", "flow", "anchor", "alias", "merge"])
        if form == "flow":
            wanted["name"] = key
            return f'{key}: {{value_template: "{{{{ 1 }}}}"}}  # c{self.number()}\n'
        if form == "anchor":
            anchors.append(key)
            return self.under(f"{key}: &{key}", "".join(lines))
        if anchors and form in ("alias", "merge"):
            base = self.pick(anchors)
            wanted["name"] = self.wanted[base]["name"] if self.wanted[base]["name"] != base else key
            merged = self.under(f"{key}:", f"<<: *{base}\nicon_template: mdi:x\n")
            wanted |= {"icon": "mdi:x"} if form == "merge" else {}
            return merged if form == "merge" else f"{key}: *{base}\n"
        return self.under(f"{key}:", "".join(lines))

    def block(self, up):
        anchors = []
        entities = "".join(self.comment() + self.entity(anchors) for _ in range(self.pick([1, 3])))
        form = self.pick(["inline", "inline", "file", "folder"])
        if form == "inline":
            listing = self.under("sensors:", entities + self.comment())
        elif form == "file":
            listing = f"sensors: !include {up}{self.file(entities)}\n"
        else:
            folder = f"d{self.number()}"
            self.file(entities, folder)
            listing = f"sensors: !include_dir_merge_named {up}{folder}\n"
        return self.pick([f"platform: template\n{listing}", f"{listing}platform: template\n"])

    def items(self, up):
        items = [self.block(up) for _ in range(self.pick([1, 2]))]
        if self.pick([0, 1]):
            items.insert(self.pick([0, 1]), "platform: time_date\n")
        return "".join(f"{self.comment()}-{self.under('', item)[2:]}" for item in items)

    def section(self, key, up):
        form = self.pick(["list", "flush", "lone", "file", "lone file", "merge", "folder"])
        folder = f"d{self.number()}"
        if form == "flush":
            return f"{key}:\n{self.items(up)}"
        if form in ("list", "lone"):
            return self.under(f"{key}:", self.items(up) if form == "list" else self.block(up))
        if form in ("file", "lone file"):
            text = self.items("../") if form == "file" else self.block("../")
            return f"{key}: !include {up}{self.file(text)}\n"
        self.file(self.items("../") if form == "merge" else self.block("../"), folder)
        return f"{key}: !include_dir_{'merge_' if form == 'merge' else ''}list {up}{folder}\n"

    def tree(self):
        modern = dump([{"sensor": {"name": "Modern", "state": "x"}}])
        self.file(modern, "modern")
        existing = [
            "",
            self.under("template:", modern),
            "template: !include_dir_merge_list modern\n",
        ]
        main = ["homeassistant:\n  packages: !include_dir_named packages\n", self.pick(existing)]
        main += [self.comment() + self.section(key, "") for key in ("sensor", "sensor more")]
        self.files["packages/p.yaml"] = self.comment() + self.section("sensor", "../")
        self.files[MAIN] = "".join(main)
        newline, end = self.pick(["\n", "\r\n"]), self.pick(["", "\n"])
        return {
            name: (text.rstrip("\n") + end).replace("\n", newline)
            for name, text in self.files.items()
        }


@pytest.mark.parametrize("seed", range(60))
def test_any_layout_gives_the_same_entities(tmp_path, seed):
    home = RandomHome(seed)
    files = home.tree()
    write(tmp_path, files)
    outcome = modernize(tmp_path)
    assert outcome.left == []
    tree = outcome.tree
    values = [entry.value for entry in tree.entries("template") if entry.name != "Modern"]
    assert sorted(values, key=lambda value: value["name"] + value["default_entity_id"]) == sorted(
        home.wanted.values(), key=lambda value: value["name"] + value["default_entity_id"]
    )
    assert not legacy_entities(tree)
    assert not tree.warnings
    on_disk = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.yaml")}
    assert {name for name in on_disk - tree.files.keys() if not name.startswith("modern/")} == set()
    assert repr(tree.domains()).count("time_date") == repr(files).count("time_date")
