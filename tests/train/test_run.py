import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
import trl
import yaml
from datasets import Dataset
from fake_endpoint import chunk

import dreamenv
from dreamenv.evaluate.judge import DIMENSIONS
from dreamenv.train import gspo
from dreamenv.train.prepare import Rows, prepare
from dreamenv.train.recipe import read_recipe
from dreamenv.train.run import make_trainer, train
from dreamenv.train.samples import Sampler
from dreamenv.train.student import Student

RECIPES = Path(__file__).parents[2] / "recipes"
RL = {"samples": 3, "max_tokens": 4, "learning_rate": 0.01}
FLOAT32 = {"bf16": False, "report_to": "none"}
# Starting takes longer than training a tiny model, so the recipes share one launch.
EACH_RECIPE = """
import gc, sys
gc.disable()
from dreamenv.cli import app
for name in sys.argv[1:]:
    app(["train", "run", name], standalone_mode=False)
    gc.freeze()
"""


@pytest.fixture
def by_length(monkeypatch):
    """A random model never earns a real reward, and would learn nothing."""

    async def reward(self, samples):
        return [len(reply.text) % 5 / 5 for _, reply in samples]

    monkeypatch.setattr(gspo.Reward, "of_batch", reward)


def weights(folder):
    [file] = Path(folder).glob("*.safetensors")
    return safetensors.torch.load_file(file)


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


def trainer_of(recipe):
    [(name, stage)] = recipe.stages.items()
    student = Student.open(recipe, recipe.model, None)
    prepare(student, stage, recipe.output, print)
    return student, make_trainer(student, name, stage, Rows(recipe.output), recipe.output)


def test_a_trained_model_is_usable_at_once_and_has_learnt(cli, models, traces):
    options = ("--model", models["attention"], "--lora-rank", 0, "--epochs", 25, "--learning-rate", 0.01)
    assert "24 turns" in cli("train", "cpt", traces, "-o", "out", "--no-masking", "--window", 1024, *options).out
    model = dreamenv.EmbeddedModel("out", dreamenv.Settings(temperature=0))
    episode = dreamenv.load(dreamenv.World(domain="terminal", files={"a.txt": "note 1\n"}), model).episode()
    assert episode.step("touch b1").text == "root@host:/workspace# touch b1\nroot@host:/workspace#"
    assert model.chat.window == 1024 and list(Path("out/training/cpt").rglob("*tfevents*"))
    card = Path("out/README.md").read_text()
    assert "| cpt | terminal 24 |" in card and models["attention"] not in card


@pytest.mark.parametrize(
    ("name", "stage"), [("cpt", {"trainer": {"save_steps": 2}}), ("rl", {**RL, "trainer": {"save_steps": 2}})]
)
def test_a_stopped_run_resumes_to_the_same_weights(recipe, by_length, name, stage):
    def stop(text):
        if "step 5 of" in text:
            raise KeyboardInterrupt

    whole, stopped, said = recipe(output="whole", **{name: stage}), recipe(**{name: stage}), []
    train(whole)
    with pytest.raises(KeyboardInterrupt):
        train(stopped, stop)
    (stopped.output / f"training/{name}/checkpoint-99").mkdir()  # as a kill while saving leaves it
    train(stopped, said.append)
    assert said[0].startswith(f"{name}: from step 4 of") and "min left" in said[-1]
    assert same(weights(whole.output / name), weights(stopped.output / name))
    assert any(tensor.any() for key, tensor in weights(whole.output).items() if "lora_B" in key)


def test_finished_stages_are_kept_and_changed_ones_are_never_reused(recipe, traces):
    said = []
    train(recipe(cpt={}))
    train(made := recipe(cpt={}, sft={}, merge=True), said.append)
    assert {text[:3] for text in said} == {"sft"} and not (made.output / "adapter_config.json").exists()
    merged, adapted = (dreamenv.EmbeddedModel(str(f), dtype="float32").chat for f in (made.output, made.output / "sft"))
    torch.testing.assert_close(merged.engine.network.state_dict(), adapted.engine.network.state_dict())
    traces.write_text(traces.read_text().replace("note", "memo"))
    with pytest.raises(dreamenv.InputError, match="cpt stage was begun with other"):
        train(made)
    before = weights(made.output)
    train(made, force=True)
    assert not same(before, weights(made.output))


def test_the_supervised_loss_is_stock_trls(recipe):
    made = recipe(sft={"batch": 6, "trainer": FLOAT32})
    student, ours = trainer_of(made)
    sampler = Sampler(student)
    groups = sampler.trajectories(made.sft.data[0], lambda *where: sampler.hard(made.sft, *where))
    samples = [question.sample for questions in groups for question in questions]
    rows = [
        {"input_ids": s.prompt + s.answer, "completion_mask": [0] * len(s.prompt) + [1] * len(s.answer)}
        for s in samples
    ]
    arguments = {"per_device_train_batch_size": 24, "max_steps": 1, "completion_only_loss": True, "logging_steps": 1}
    config = trl.SFTConfig("stock", use_cpu=True, **arguments, **FLOAT32)
    stock = trl.SFTTrainer(
        student.network(False), config, None, Dataset.from_list(rows), None, student.encoder.tokenizer
    )
    for trainer in (ours, stock):
        trainer.train()
    for figure in ("loss", "grad_norm"):
        assert ours.state.log_history[0][figure] == pytest.approx(stock.state.log_history[0][figure], rel=1e-4)


def test_gspo_learns_what_stock_trl_does(recipe, by_length, monkeypatch):
    results = []
    for _ in range(2):
        _, trainer = trainer_of(recipe(rl={**RL, "batch": 2, "trainer": {**FLOAT32, "max_steps": 2}}))
        trainer.train()
        results.append([(log["loss"], log["grad_norm"], log["entropy"]) for log in trainer.state.log_history[:2]])
        monkeypatch.setattr(gspo, "can_branch", lambda config: False)
    assert trainer.args.importance_sampling_level == "sequence" and results[0][0][1] > 0
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", ["attention", "hybrid"])
def test_samples_of_a_prompt_read_once_are_those_of_stock_trl(recipe, kind):
    _, trainer = trainer_of(recipe(kind, rl={**RL, "trainer": FLOAT32}))
    prompts, samples = [trainer.rows[0]["prompt"]] * 3, []
    for generate in (gspo.SharedPromptTrainer._generate_single_turn, trl.GRPOTrainer._generate_single_turn):
        torch.manual_seed(0)
        samples.append(generate(trainer, prompts, None, 3)[0])
    assert samples[0] == samples[1] and samples[0][0] != samples[0][1]


def shrunk(name, model, traces, endpoint):
    """A shipped recipe, with a tiny model, little data and one local server for its teacher and judge."""
    fields = yaml.safe_load((RECIPES / name).read_text()) | {"model": model, "window": 2048}
    for stage in (fields[name] for name in ("cpt", "sft", "rl") if name in fields):
        stage |= {"data": [{"traces": str(traces), "turns": 4}], "batch": 1}
        stage |= {role: {"model": "m", "base_url": endpoint.url} for role in ("teacher", "judge") if role in stage}
    fields["sft"]["threshold"] = 0
    fields["rl"] |= {"samples": 2, "max_tokens": 3, "epochs": 0.5}
    Path(name).write_text(yaml.safe_dump(fields))
    scores = json.dumps({"scores": dict.fromkeys(DIMENSIONS, 4)})
    text = f"<think>So.</think><predicted_observation>x</predicted_observation><final_evaluation>{scores}"
    endpoint.respond = lambda body: [chunk({"content": text}, "stop")]
    return read_recipe(Path(name))


def test_the_large_recipes_run_sharded_over_two_processes(models, traces, endpoint):
    names = ["qwen3.5-35b.yaml", "adapt-agentworld.yaml"]
    recipes = [shrunk(name, models["hybrid"], traces, endpoint) for name in names]
    Path("each.py").write_text(EACH_RECIPE)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    command = [*launch, "--nproc-per-node", "2", "each.py", *names]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=400, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    assert done.returncode == 0, done.stderr[-4000:]
    stages = [stage for made in recipes for stage in made.stages]
    assert all(line.startswith((*stages, "  left out", "Use it")) for line in done.stdout.splitlines())
    assert done.stdout.count("Use it with") == 2 and done.stderr.count("sharded over 2 processes") == len(stages) == 5
    start = dreamenv.EmbeddedModel(models["hybrid"]).chat
    for end in (dreamenv.EmbeddedModel(str(made.output)).chat for made in recipes):
        assert not end.plain and not same(start.engine.network.state_dict(), end.engine.network.state_dict())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cpt", "-o", "out"], "Name the traces"),
        (["cpt", "missing.jsonl", "-o", "out"], "missing.jsonl: cannot be read"),
        (["cpt", "traces.jsonl", "-o", "."], "holds the input traces.jsonl"),
        (["cpt", "traces.jsonl", "-o", "out", "--window", 9999], "at most 2048"),
        (["sft", "traces.jsonl", "-o", "out", "--tagged"], "needs a teacher"),
        (["rl", "traces.jsonl", "-o", "out", "--judge-model", "m"], "needs both"),
        (["rl", "traces.jsonl", "-o", "out", "--judge-model", "m", "--judge-base-url", "x"], "should look like"),
        (["cpt", "traces.jsonl", "-o", "out", "--document", "no.md"], "no.md: cannot be read"),
        (["cpt", "traces.jsonl", "-o", "traces.jsonl/out"], "cannot be written"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, models, traces, arguments, message):
    result = cli("train", *arguments, "--model", models["attention"])
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"cpt": {}, "rl": {"trainer": {"bta": 1}}}, "rl.trainer: GRPOConfig has no 'bta'. Did you mean 'beta'"),
        ({"cpt": {"trainer": {"output_dir": "."}}}, "cannot be set"),
        ({"cpt": {"trainer": {"adam_epsilon": "tiny"}}}, "cpt.trainer.adam_epsilon: .* number"),
        ({"cpt": {"trainer": {"lr_scheduler_type": "bent"}}}, "cpt.trainer: bent"),
        ({"rl": {"batch": 7}}, "takes 7 prompts"),
        ({"cpt": {"learning_rate": 1e30}, "lora_rank": 0}, "the loss is nan"),
    ],
)
def test_settings_that_cannot_work_are_refused(recipe, stages, message):
    with pytest.raises(dreamenv.InputError, match=message):
        train(made := recipe(**stages))
    assert not (made.output / "cpt").exists()


def test_a_single_update_teaches_something(recipe):
    train(made := recipe(cpt={"batch": 9, "trainer": {"adam_epsilon": "1e-8"}}))
    assert any(tensor.any() for key, tensor in weights(made.output).items() if "lora_B" in key)


def test_the_result_names_its_start_holds_no_path_and_spares_other_files(recipe, models, tmp_path):
    stages = {"lora_rank": 0, "cpt": {"epochs": 0.1}, "sft": {"epochs": 0.1}}
    train(made := recipe(**stages))
    (made.output / "my-config.json").write_text("{}")
    train(recipe(**stages, temperature=0.1))
    files = {path.name: path.read_text(errors="replace") for path in made.output.iterdir() if path.is_file()}
    assert "my-config.json" in files and '"temperature":0.1' in files["dreamenv.json"]
    assert f"`{Path(models['attention']).name}`" in files["README.md"]
    assert not [name for name, text in files.items() if str(tmp_path.parent) in text]


def test_an_adapter_whose_base_has_moved_says_so(recipe, tmp_path):
    (tmp_path / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(tmp_path / "gone")}))
    with pytest.raises(dreamenv.InputError, match=r"no base model at .*gone"):
        train(recipe(model=str(tmp_path), cpt={}))


def test_a_model_is_not_trained_into_its_own_folder(recipe, models, tmp_path):
    shutil.copytree(models["attention"], tmp_path / "out/cpt")
    with pytest.raises(dreamenv.InputError, match="holds the model"):
        train(recipe(model=str(tmp_path / "out/cpt"), cpt={}))


def test_a_mistake_in_a_recipe_is_named_by_its_line(cli):
    Path("r.yaml").write_text("output: out\ncpt:\n  data: [a.jsonl]\n  epoch: 2\n")
    assert "r.yaml:4: unknown field 'cpt.epoch'. Did you mean 'epochs'?" in cli("train", "run", "r.yaml").err
