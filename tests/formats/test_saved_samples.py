"""Each file in v1/ is as dreamenv first wrote or read that format. Never remake one: a new version gets a folder."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import call, counting_model

import dreamenv
from dreamenv import InputError, World
from dreamenv.agents.rollout.ledger import open_ledger
from dreamenv.agents.rollout.plan import Entry
from dreamenv.agents.rollout.stage import Cast
from dreamenv.agents.stress import Report
from dreamenv.agents.warmup.contestant import Contestant, Terms
from dreamenv.agents.warmup.journal import Journal
from dreamenv.agents.warmup.suite import Problem, Suite
from dreamenv.build.vary.ledger import Ledger
from dreamenv.core.files import validate
from dreamenv.core.trajectory import read_trajectories
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains.custom import read_domain
from dreamenv.evaluate.bench.journal import open_journal
from dreamenv.evaluate.bench.scores import read_outcomes
from dreamenv.evaluate.results import read_results
from dreamenv.models.settings import Defaults
from dreamenv.record.logs import read_log
from dreamenv.record.splits import Split
from dreamenv.serve.adapters.replay import Replay
from dreamenv.simulate.library import Library
from dreamenv.simulate.store import Store
from dreamenv.train.agent.recipe import AgentRecipe
from dreamenv.train.output import claimed
from dreamenv.train.recipe import read_recipe

SAMPLES = Path(__file__).with_name("v1")
TEA = call("count", jar="tea")


def texts(runs):
    return [turn.observation.text for run in runs for turn in run.turns]


def refuse(warning):
    raise InputError(warning)


def store(path):
    with closing(Store(path)) as kept:
        [(_, turn)] = kept.reads("a0c9227ebdd3ef03fd9deda0fa293875", ["bee2cc257069ea8ea6a078c952a6d391"])
    return turn.action.root, turn.observation.text


def journal(path):
    with closing(sqlite3.connect(path)) as database:
        keys = database.execute("SELECT key FROM answers").fetchall()
    with open_journal(path.parent) as kept:
        return sorted(stage for [key] in keys for stage in kept.get(key)["dreamenv"])


def rollout(path):
    class Agent:
        def identity(self):
            return "agent.py:agent@9028e182"

    cast = Cast(Agent(), dreamenv.EndpointModel("m", "http://localhost"), None)
    entry = Entry("world", [path], "", {"add-once": "cd94ebf15b7e1f7f1986b41949327cf9"})
    with open_ledger(path, cast, [entry], [0], 1) as ledger:
        return ledger.scored, ledger.summary().steps


def warm_up(path):
    world = dreamenv.load("world.yaml")
    suite = Suite("worlds", [Problem("world", world.world.tasks[0], "jars", world, world.async_episode)])
    kept = Journal(path.parent, suite, "a", Contestant(dreamenv.ScriptedModel(name="m"), Terms()), [0])
    kept.resume()
    return list(kept.pending()), [result.steps for result in kept.results.values()]


def stage_folder(path):
    """Work is cleared unless the mark says that it was made with this setup."""
    (work := Path("out/training/sft")).mkdir(parents=True)
    shutil.copy(path, work)
    (work / "rows.jsonl").touch()
    with claimed(Path("out"), {"sft": "5f0c1d7e"}, force=False):
        return (work / "rows.jsonl").exists()


def replay(path):
    return Replay(path, Path(), False, "")("world.yaml").episode().step(TEA).text


def stress_report(path):
    fields = json.loads(path.read_text())
    passed, report = fields.pop("passed"), validate(Report, fields, "report")
    return passed, [fault.kind for failure in report.failures for fault in failure.faults]


FORMATS = {
    "world.yaml": (lambda path: dreamenv.load(path).episode().step(call("count", jar="jam")).text, "2"),
    "traces.jsonl": (lambda path: texts(read_trajectories(path)), ["2", "added"]),
    "episode.jsonl": (lambda path: dreamenv.load("world.yaml", counting_model()).resume(path).step(TEA).text, "5"),
    "export.jsonl": (
        lambda path: [turn.observation.source for run in read_log(path, None, refuse) for turn in run.turns],
        ["known", "fault", "model"],
    ),
    "store.sqlite": (store, (TEA, "5")),
    "replay.jsonl": (replay, "5"),
    "fidelity.jsonl": (lambda path: [outcome.prediction for _, outcome in read_results(path)[1]], ["2", "added"]),
    "judged.jsonl": (lambda path: [(o.scores["rules"], r.total_score) for o, r in read_outcomes(path)], [(1, 5)]),
    "journal.sqlite": (journal, ["infer", "judge"]),
    "rollout.jsonl": (rollout, (1, {"fault": 1, "model": 1})),
    "worlds.a.jsonl": (warm_up, ([], [1])),
    "stress.json": (stress_report, (False, ["lost_reply"])),
    "vary.jsonl": (
        lambda path: Ledger(path.parent, "84cdfce9b325e3d4fd3ed6313b413c38", [], False).entries[0].tasks[0].name,
        "1-add-once",
    ),
    "fiction.sqlite": (
        lambda path: (
            "for a year"
            in Library(path, World(domain="search")).answer(dreamenv.Action(call("web_search", query="jam"))).text
        ),
        True,
    ),
    "domain.yaml": (lambda path: read_domain(path).reads.pattern, "count .*"),
    "policy.yaml": (lambda path: dreamenv.preflight("touch uv.lock", workspace=".", policy=path).decision, "deny"),
    "split.yaml": (lambda path: read_yaml(Split, path).holds_out(next(read_trajectories(Path("traces.jsonl")))), True),
    "recipe.yaml": (lambda path: [data.turns for data in read_recipe(path).sft.data], [2, None]),
    "agent-recipe.yaml": (lambda path: read_yaml(AgentRecipe, path).sft.rollouts, [Path("rollout.jsonl")]),
    "run.json": (stage_folder, True),
    "dreamenv.json": (lambda path: validate(Defaults, json.loads(path.read_text()), "defaults").settings.window, 2048),
}


@pytest.fixture(autouse=True)
def _copies(_isolated):
    shutil.copytree(SAMPLES, Path(), dirs_exist_ok=True)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_saved_sample_still_opens(name):
    read, expected = FORMATS[name]
    assert read(Path(name)) == expected


@pytest.mark.parametrize("name", FORMATS)
def test_a_later_version_is_refused_as_such_even_with_new_fields(name):
    if (path := Path(name)).suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 2")
    else:
        later = path.read_text().replace("version: 1", "version: 2\nnovelty: 1")
        path.write_text(re.sub(r'"version": ?1', '"version": 2, "novelty": 1', later))
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"reads version 1, not 2\. Upgrade dreamenv"):
        FORMATS[name][0](path)
    assert path.read_bytes() == before
