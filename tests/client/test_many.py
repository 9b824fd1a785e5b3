"""Many lines on one connection, and one line on many homes."""

import time

from rig.wire import Wire
from tests.support import closed_port_url, files_of, instance, web_server


def test_batch_shares_its_connection(cli, rig, tmp_path):
    with Wire(rig.url) as wire:
        instance(tmp_path, HA_URL=wire.url, HA_TOKEN=rig.token)
        lines = "".join(
            f"handrail tpl eval '{{{{ {n} * 2 }}}}'\r\n\r\n# note\r\n" for n in range(5)
        )
        items = cli("batch", "--json", "--dir", tmp_path, stdin=f"\ufeff{lines}").json["items"]
        assert [item["result"]["result"] for item in items] == [0, 2, 4, 6, 8]
        assert wire.connections == 1


def test_batch_makes_no_write_after_a_failure(cli, rig):
    before = files_of(rig.config_dir)
    write = "auto set heat_when_cold mode queued --confirm\n"
    result = cli("batch", "--json", stdin=f"auto cat nope\n{write}scene ls", check=False)
    assert [item["exit_code"] for item in result.json["items"]] == [4, 1, 0]
    assert result.code == 4
    unparsed = cli("batch", stdin=f"{write}scene nope", check=False)
    assert (unparsed.code, "Line 2" in unparsed.err) == (4, True)
    assert files_of(rig.config_dir) == before


def test_all_reads_every_home_and_reports_the_dead(cli, rig, tmp_path):
    root = tmp_path / ".handrail"
    with web_server(lambda _: time.sleep(60)) as silent:
        urls = {
            "a": rig.url,
            "b": rig.url,
            "dead": closed_port_url(),
            "mute": f"http://127.0.0.1:{silent}",
        }
        for name, url in urls.items():
            instance(root / name, HA_URL=url, HA_TOKEN=rig.token)
        env = {"HOME": tmp_path}
        assert [
            item["id"]
            for item in cli("instances", "ls", "--json", env=env, rig=False).json["items"]
        ] == list(urls)
        listing = cli("auto", "ls", "--all", "--json", "--timeout", "4", env=env).json
    assert [item["home"] for item in listing["items"]] == ["a"] * 3 + ["b"] * 3
    assert {each["source"]: each["code"] for each in listing["skipped"]} == {
        "dead": "unreachable",
        "mute": "timeout",
    }
    assert cli("--all", "--dir", root, "tpl", "eval", "{{ 2 }}").out == "a: 2\nb: 2\n"
    assert cli("--all", "--dir", root, "scene", "ls", "--exit-code", check=False).code == 1
    before = files_of(rig.config_dir)
    assert (
        cli(
            "--all", "--dir", root, "auto", "delete", "heat_when_cold", "--confirm", check=False
        ).code
        == 1
    )
    assert files_of(rig.config_dir) == before


def test_a_change_goes_to_each_home_in_turn_and_stops_at_a_failure(cli, rig, tmp_path):
    # Three names for one home: the second finds that its preview no longer holds.
    for name in ("a", "b", "c"):
        instance(tmp_path / name, HA_URL=rig.url, HA_TOKEN=rig.token)
    instance(tmp_path / "dead", HA_URL=closed_port_url(), HA_TOKEN=rig.token)
    before = files_of(rig.config_dir)
    line = ["--all", "--dir", tmp_path, "auto", "set", "heat_when_cold", "mode", "queued", "--json"]
    preview = cli(*line, check=False)
    assert [row["status"] for row in preview.json["items"]] == ["preview"] * 3 + ["left_out"]
    assert cli(*line, "--confirm", "--plan", "0" * 16, check=False).error["code"] == "plan_changed"
    assert files_of(rig.config_dir) == before

    result = cli(*line, "--confirm", "--plan", preview.json["plan"], check=False)
    rows = result.json["items"]
    assert [row["status"] for row in rows] == ["done", "failed", "not_tried", "left_out"]
    assert (result.json["status"], result.code != 0) == ("partly_done", True)
    config = rig.ws("automation/config", entity_id="automation.heat_when_cold")["config"]
    assert config["mode"] == "queued"
    cli(*rows[0]["undo"].split()[1:])
    assert files_of(rig.config_dir) == before


def test_each_home_has_its_own_top_rows_and_its_own_cap(cli, rig, tmp_path):
    for name in ("a", "b"):
        instance(tmp_path / name, HA_URL=rig.url, HA_TOKEN=rig.token)

    def everywhere(line):
        return cli("--all", "--dir", tmp_path, *line.split())

    listing = everywhere("auto ls --top 2 --json").json
    assert [item["home"] for item in listing["items"]] == ["a", "a", "b", "b"]
    assert listing["total"] == 6
    _, *rows, more_a, more_b = everywhere("auto ls --top 2").out.splitlines()
    assert [row[0] for row in rows] == ["a", "a", "b", "b"]
    assert (more_a, more_b) == ("... 1 more of a; raise --top", "... 1 more of b; raise --top")

    *rows, more_a, more_b = everywhere("ent ls --tokensmax 60").out.splitlines()[1:]
    assert {row[0] for row in rows} == {"a", "b"}
    total = cli("ent", "ls", "--json").json["total"]
    assert more_b.startswith(f"... {total - len(rows) // 2} more of b; narrow with")
    lines = everywhere("svc show light.turn_on --tokensmax 80").out.splitlines()
    assert [line[:6] for line in lines if " more; " in line] == ["a: ...", "b: ..."]
