"""How many calls of unseen runs a world answers without a model, and how many of those are wrong.

    python benchmarks/known_answers.py RECORDED UNSEEN [READ_TOOL...]

Both files are chat logs. Each call is given its true history. Naming the read-only tools adds a second world, in
which they and atomic errors are declared.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

import dreamenv
from dreamenv.build.from_traces import from_traces
from dreamenv.domains import find_domain
from dreamenv.record.logs import read_log


def score_world(path, runs):
    counts = Counter()
    world = dreamenv.load(path, dreamenv.ScriptedModel(lambda messages: dreamenv.SimulatorError("asked")))
    for run in runs:
        episode = world.episode()
        for turn in run.turns:
            try:
                counts["right" if episode.fork().step(turn.action).text == turn.observation.text else "wrong"] += 1
            except dreamenv.SimulatorError:
                counts["to the model"] += 1
            episode.observe(turn.action, turn.observation)
    return counts


def score_replay_cache(recorded, runs):
    cache = {turn.action.text: turn.observation.text for run in reversed(recorded) for turn in reversed(run.turns)}
    return Counter(
        "to the model"
        if turn.action.text not in cache
        else "right"
        if cache[turn.action.text] == turn.observation.text
        else "wrong"
        for run in runs
        for turn in run.turns
    )


def declare(path, reads):
    world = yaml.safe_load(path.read_text())
    for tool in world["tools"]:
        tool["annotations"]["readOnlyHint"] = tool["name"] in reads
    path.write_text(yaml.safe_dump({**world, "atomic_errors": True}))


def main(recorded, unseen, *reads):
    domain = find_domain("mcp")
    known, runs = (list(read_log(Path(log), domain, print)) for log in (recorded, unseen))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.yaml")
        from_traces([Path(recorded)], path, domain, print)
        results = {"replay cache": score_replay_cache(known, runs), "as built": score_world(path, runs)}
        if reads:
            declare(path, reads)
            results["reads and atomic errors declared"] = score_world(path, runs)
    for name, counts in results.items():
        print(f"{name:34}", *(f"{outcome}: {counts[outcome]:<4}" for outcome in ("right", "wrong", "to the model")))


if __name__ == "__main__":
    main(*sys.argv[1:])
