"""Benchmark rows from recordings, in AgentWorldBench's files."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.files import replacing_together
from dreamenv.core.trajectory import Turn
from dreamenv.core.wire import MARKER
from dreamenv.evaluate.bench.rows import SUFFIX
from dreamenv.evaluate.starts import history_for
from dreamenv.evaluate.trials import Trial
from dreamenv.simulate.history import History
from dreamenv.simulate.pipeline import Pipeline
from dreamenv.simulate.prompt import room_in

TURNS = 5
WINDOW = 262_144
"""Qwen-AgentWorld's, in tokens."""


def sample(turns: Sequence[int], count: int = TURNS) -> list[int]:
    """The first, the last, and the rest evenly spaced between them. One alone is the last."""
    if len(turns) <= count or count == 1:
        return list(turns[-count:])
    return [turns[step * (len(turns) - 1) // (count - 1)] for step in range(count)]


def rows_of(trial: Trial, pipeline: Pipeline, count: int = TURNS, window: int = WINDOW) -> Iterator[dict[str, Any]]:
    chosen = set(sample([index for index, scored in enumerate(trial.scored(targets_only=True)) if scored], count))
    history, turns = history_for(trial.run, pipeline), trial.run.turns
    for index, turn in enumerate(turns[: max(chosen, default=-1) + 1]):
        if index in chosen:
            row = row_for(pipeline, history, turn, window)
            # Turns that did not fit the window are not in the row, so they are not counted.
            total = row["turn_idx"] + len(turns) - index - 1
            yield {"id": f"{trial.name[:12]}-{index + 1}", "trajectory": trial.name, **row, "total_turns": total}
        history.add(turn)


def row_for(pipeline: Pipeline, history: History, turn: Turn, window: int = WINDOW) -> dict[str, Any]:
    """What the simulator would send to a model that reasons, with no recorded examples, and the real answer."""
    messages = pipeline.prompter.build(history, turn.action, (), room_in(window), plain=False).messages
    system, *texts = (message["content"] for message in messages)
    prompts = texts[::2]
    return {
        "task": pipeline.domain.name,
        "system_str": system,
        "prompt": prompts,
        "response": [*texts[1::2], MARKER + turn.observation.text],
        "current_prompt": prompts[-1].rpartition("\n\n")[0],  # the closing instruction is not for the judge
        "turn_idx": len(prompts),
        "total_turns": len(prompts),
    }


def write_rows(folder: Path, rows: Iterable[dict[str, Any]]) -> Counter[str]:
    """Into DOMAIN_test.jsonl, once all are made. Returns how many each file got, by its name."""
    counts = Counter[str]()
    with replacing_together() as opened:
        for row in rows:
            if Path(name := row["task"] + SUFFIX).name != name:
                raise InputError(f"the domain's name, {row['task']}, cannot be part of a file's. Rename it.")
            opened(folder / name).write(json.dumps(row) + "\n")
            counts[name] += 1
    return counts
