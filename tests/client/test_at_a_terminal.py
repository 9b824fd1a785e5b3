"""What a person sees of a live home at a terminal."""

import pytest

from tests.support import needs_newest_core, until
from tests.terminal import screen_lines


def test_the_chart_is_of_the_whole_period_however_few_rows_are_shown(cli, rig):
    for value in (10, 90, 40, 41):
        rig.rest("POST", "/api/states/sensor.charted", {"state": str(value)})
    until(lambda: cli("ent", "hist", "sensor.charted", "--json").json["total"] == 4, "recorded")

    def shown(*more):
        return screen_lines(80, "--dir", rig.dir, "ent", "hist", "sensor.charted", *more)

    def chart(lines):
        return [line for line in lines if "┤" in line]

    whole = chart(shown())
    assert (whole[0].split()[0], whole[-1].split()[0]) == ("90", "10")
    for top in (0, 2):
        lines = shown("--top", top)
        assert chart(lines) == whole
        assert f"... {4 - top} older; raise --top" in lines
    assert chart(shown("sun.sun", "--top", 1)) == whole
    rig.rest("DELETE", "/api/states/sensor.charted")


@pytest.mark.parametrize("columns", [80, 120])
@pytest.mark.parametrize("line", ["gateway url on", "gateway url show", "gateway url off"])
def test_sentences_fit_the_width_and_a_url_stays_whole(cli, rig, columns, line):
    needs_newest_core(rig, "MCP servers of add-ons")
    (standing,) = cli("gateway", "url", "on", "--json").json["results"]
    lines = screen_lines(columns, "--dir", rig.dir, *line.split())
    cli("gateway", "url", "off")
    assert max(map(len, lines)) <= columns
    assert any(standing["path"] in shown for shown in lines) == (line != "gateway url off")
