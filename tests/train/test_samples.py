from contextlib import suppress

import pytest

import dreamenv
from dreamenv.core.trajectory import read_trajectories
from dreamenv.core.wire import MARKER
from dreamenv.domains import NAMES, find_domain
from dreamenv.models.engine import Engine
from dreamenv.simulate.simulator import load_start
from dreamenv.train.masking import category
from dreamenv.train.packs import pack
from dreamenv.train.recipe import Data
from dreamenv.train.samples import Sampler
from dreamenv.train.steps import episodes
from dreamenv.train.student import Student
from dreamenv.train.templates import varied

TEACHER = {"model": "m", "base_url": "http://localhost:1"}


def sampled(recipe, how, data=None):
    [stage] = recipe.stages.values()
    sampler = Sampler(Student.open(recipe, recipe.model, None))
    take = sampler.one if how == "one" else lambda *where: getattr(sampler, how)(stage, *where)
    return sampler, list(sampler.trajectories(data or stage.data[0], take))


@pytest.mark.parametrize(("kind", "plain"), [("attention", True), ("hybrid", True), ("hybrid", False)])
def test_training_and_simulation_produce_the_same_tokens(recipe, models, traces, monkeypatch, kind, plain):
    made = recipe(kind, plain=plain, sft={"vary_templates": False, "teacher": None if plain else TEACHER})
    _, trajectories = sampled(made, "hard")
    trained = {tuple(question.sample.prompt) for questions in trajectories for question in questions}

    def note(engine, job):
        simulated.add(tuple(job.prompt))
        raise dreamenv.SimulatorError

    simulated, model = set(), dreamenv.EmbeddedModel(models[kind], dreamenv.Settings(plain=plain))
    monkeypatch.setattr(Engine, "add", note)
    for run in read_trajectories(traces):
        episode = load_start(run, model).episode()
        for turn in run.turns:
            with suppress(dreamenv.SimulatorError):
                episode.step(turn.action)
            episode.observe(turn.action, turn.observation)
    assert trained == simulated and len(trained) >= 19


@pytest.mark.parametrize("kind", ["attention", "hybrid"])
def test_cpt_reads_a_trajectory_in_one_pass_with_loss_on_its_observations(recipe, kind):
    sampler, [questions, *_] = sampled(recipe(kind, cpt={"masking": False}), "whole")
    student = sampler.student
    [packed] = pack([question.sample for question in questions], student.window, student.branching)
    *observations, rest = (
        student.encoder.tokenizer.decode(packed.labels).replace("<|end|> ends", "ends").split("<|end|>")
    )
    assert not rest and [text.endswith("#") for text in observations] == [True] * 4
    assert MARKER not in "".join(observations) and "a.txt  b" in observations[3]
    assert packed.labels.count(student.end) == 4  # the one in the file stays text


def test_half_a_surrogate_pair_is_no_obstacle(recipe, traces):
    traces.write_text(traces.read_text().replace("\\tnote", "\\t\\ud83d"))
    sampler, [questions, *_] = sampled(recipe(cpt={"masking": False}), "whole")
    assert "1\t?" in sampler.student.encoder.tokenizer.decode(questions[1].sample.answer)


def test_masked_turns_stay_as_context(recipe, traces):
    call = {"name": "say", "arguments": {"text": "one two three"}}
    turns = [dreamenv.Turn(action=call, observation={"text": "say text one two three"})] * 9
    last = dreamenv.Turn(action={"name": "count"}, observation={"text": "nine things were said"})
    traces.write_text(dreamenv.Trajectory(domain="mcp", turns=[*turns, last]).to_line())
    sampler, [questions] = sampled(recipe(cpt={}), "whole")
    assert sampler.left_out["masked"] >= 7
    assert questions[-1].case.messages[1]["content"].count("say text one two three") == 9


@pytest.mark.parametrize(
    ("action", "observation", "kind"),
    [
        ("say hello world", "say hello world", "echo"),
        ("save the long report", "the report saved", "boilerplate"),
        ("pick one of red green blue yellow", "green", "transform"),
        ("get user", "name: someone, plan: free", None),
        ("rm a", "", None),
    ],
)
def test_the_papers_categories(action, observation, kind):
    assert category(action, observation) == kind


def test_rl_takes_one_turn_of_each_trajectory(recipe):
    _, trajectories = sampled(recipe(rl={}), "one")
    assert [len(questions) for questions in trajectories] == [1] * 6
    assert len({questions[0].case.truth.split()[1] for questions in trajectories}) > 1


def test_a_trajectory_is_never_among_its_own_examples():
    pairs = list(episodes(Data(world="mcp"), 0))
    assert len(pairs) > 2
    for pipeline, run in pairs:
        assert len(pipeline.recordings.runs) == len(pairs) - 1 and run not in pipeline.recordings.runs


def test_sft_leaves_out_what_the_simulator_knows(recipe):
    sampler, _ = sampled(recipe(sft={}), "hard", Data(world="mcp"))
    assert sampler.left_out["known without the model"] > 0 < sampler.turns["mcp"]


@pytest.mark.parametrize("name", NAMES)
def test_each_domain_has_twelve_templates_that_keep_the_state(name):
    domain = find_domain(name)
    messages = [{"role": "system", "content": f"{domain.prompt.read_text().rstrip()}\n\n# Initial state\n\nx"}]
    systems = {varied(messages, domain, str(seed))[0]["content"] for seed in range(200)}
    assert len(systems) == 12 and all(system.endswith("# Initial state\n\nx") for system in systems)
