from pathlib import Path

import pytest

from tests.managing.lines import Lines
from tests.support import files_of


@pytest.fixture
def do(rig):
    """Lines on the shared home. Its changes are undone afterwards, newest first."""
    lines = Lines(rig)
    before = files_of(rig.config_dir)
    known = {row["id"] for row in lines("change ls")["items"]}
    yield lines
    for row in lines("change ls")["items"]:
        if row["in_force"] and row["id"] not in known:
            lines.confirm(f"undo {row['id']}")
    assert files_of(rig.config_dir) == before


@pytest.fixture
def checkout(do, tmp_path) -> Path:
    """A folder that has just been pulled."""
    folder = tmp_path / "checkout"
    do.confirm(f"config pull {folder}")
    return folder
