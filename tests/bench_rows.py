"""Benchmark rows, and a server that plays both the model and the judge."""

import json
import re
from pathlib import Path

from fake_endpoint import chunk, says

from dreamenv.core.wire import MARKER
from dreamenv.evaluate.judge import DIMENSIONS


def row(name="a", turn=1, task="terminal", **fields):
    """The real answer to the action `show a-2` is `shown a-2`."""
    turns = range(1, turn + 1)
    prompts = [f"### Turn {n}\n**Action:**\n```json\nshow {name}-{n}\n```" for n in turns]
    return {
        "task": task,
        "id": f"{name}-{turn}",
        "system_str": f"You simulate {task} {name}.",
        "prompt": [*prompts[:-1], f"{prompts[-1]}\n\nPredict it."],
        "response": [f"{MARKER}shown {name}-{n}" for n in turns],
        "current_prompt": prompts[-1],
        "turn_idx": turn,
        "total_turns": 9,
        **fields,
    }


def judged(grade, *where, **fields):
    """As upstream's script writes it."""
    graded = {**dict.fromkeys(DIMENSIONS, grade), "total_score": float(grade), "failed": 0.0}
    return {**row(*where), "gen": "<predicted_observation>x</predicted_observation>", **graded, **fields}


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


def read(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def verdict(grade=5, **grades):
    scores = {**dict.fromkeys(DIMENSIONS, grade), **grades}
    body = json.dumps({"strengths": ["close"], "weaknesses": [], "scores": scores})
    return f"Thoughts.\n<final_evaluation>\n```json\n{body}\n```\n</final_evaluation>"


def writes(text, finish="stop"):
    return [chunk({"content": text}, finish)]


def asked(body):
    """The row that a request is about."""
    return re.findall(r"show (\S+)", body["messages"][-1]["content"])[-1]


def play_both(body):
    """The judge is the model named `j`."""
    answer = writes(verdict()) if body["model"] == "j" else says(f"shown {asked(body)}")
    return [*answer, {"usage": {"prompt_tokens": 10, "completion_tokens": 2}}]


def judge_flags(endpoint):
    return "--judge-model", "j", "--judge-base-url", endpoint.url
