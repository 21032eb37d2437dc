import pytest
import tiny

import dreamenv
from dreamenv.train.recipe import Recipe

PROMPT = "root@host:/workspace#"


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return {kind: str(tiny.save_model(tmp_path_factory.mktemp(kind), kind)) for kind in ("attention", "hybrid")}


@pytest.fixture
def traces(tmp_path):
    def run(number):
        note = f"note {number} <|end|> ends"
        steps = {
            "ls": "a.txt\n",
            "cat -n a.txt": f"     1\t{note}\n",
            f"touch b{number}": "",
            "ls ": f"a.txt  b{number}\n",
        }
        turns = [
            dreamenv.Turn(action=command, observation={"text": f"{PROMPT} {command}\n{output}{PROMPT}"})
            for command, output in steps.items()
        ]
        start = {"domain": "terminal", "files": {"a.txt": f"{note}\n"}}
        return dreamenv.Trajectory(domain="terminal", screen=PROMPT, turns=turns, meta={"start": start})

    (tmp_path / "traces.jsonl").write_text("".join(run(number).to_line() for number in range(6)))
    return tmp_path / "traces.jsonl"


@pytest.fixture
def recipe(models, traces, tmp_path):
    def make(kind="attention", output="out", **fields):
        stages = {name: {"data": [traces], **fields.pop(name)} for name in ("cpt", "sft", "rl") if name in fields}
        return Recipe(**{"model": models[kind], "output": tmp_path / output, "lora_rank": 4} | fields | stages)

    return make
