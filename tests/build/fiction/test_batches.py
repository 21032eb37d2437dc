import os
import subprocess
import sys
from pathlib import Path

import pytest

from dreamenv.build.fiction import batch
from dreamenv.build.fiction.invent import Order


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_seed_gives_the_same_bytes_in_any_process(cli, monkeypatch):
    command = [sys.executable, "-m", "dreamenv", "world", "invent", "-o", "other", "--seed", "6"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "11"})
    monkeypatch.setattr(batch, "WORLDS_FOR_A_PROCESS", 1)
    assert cli("world", "invent", "-o", "pool", "--seed", 5, "--count", 2, "--jobs", 2).code == 0
    assert len(files("pool")) == 4 and files("other").items() <= files("pool").items()
    assert len(set(files("pool").values())) == 4


def test_a_stopped_batch_goes_on_and_keeps_edits(cli):
    cli("world", "invent", "-o", "out", "--count", 2)
    with Path("out/fiction-0000.yaml").open("a") as file:
        file.write("# mine\n")
    before = files("out")
    Path("out/fiction-0001.yaml").unlink()
    assert "Wrote 2 of 3 worlds, and kept 1" in cli("world", "invent", "-o", "out", "--count", 3).out
    assert before.items() < files("out").items()
    cli("world", "invent", "-o", "out", "--force")
    assert "# mine" not in Path("out/fiction-0000.yaml").read_text()


@pytest.mark.parametrize("kind", ["world", "database"])
def test_another_file_stops_the_batch_before_anything_is_written(cli, tmp_path, kind):
    (theirs := getattr(Order(tmp_path, 1), kind)).write_text("mine")
    result = cli("world", "invent", "-o", tmp_path, "--count", 2)
    assert result.code == 2 and f"{theirs}: exists already" in result.err
    assert files(tmp_path) == {theirs.name: b"mine"}
    assert "not a folder" in cli("world", "invent", "-o", theirs).err
