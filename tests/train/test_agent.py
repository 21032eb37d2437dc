import asyncio
import json
from pathlib import Path

import pytest
import safetensors.torch
import tiny
import torch
import yaml
from help_desk import BREAK, CLOSE, GET, desk_model, qwen_tokenizer, save_desk

import dreamenv
from dreamenv.agents.attempt import attempt
from dreamenv.agents.chat import ChatAgent
from dreamenv.agents.loop import Script
from dreamenv.core.protocols import Reply
from dreamenv.core.trajectory import read_trajectories
from dreamenv.domains import find_domain
from dreamenv.models.chat import Chat
from dreamenv.models.engine import Engine
from dreamenv.train.agent import arena, gspo
from dreamenv.train.agent.policy import Policy
from dreamenv.train.agent.recipe import AgentRecipe
from dreamenv.train.agent.run import AgentCourse, train_agent
from dreamenv.train.agent.speech import NativeSpeech, TextSpeech
from dreamenv.train.agent.start import Lessons
from dreamenv.train.packs import Sample
from dreamenv.train.student import Student

MCP = find_domain("mcp")
QUIET = {"bf16": False, "report_to": "none"}
SCRIPTS = [[GET, CLOSE, "T-2"], [GET, "No idea."], [CLOSE, "Closed."]]
REWARDS = [1.0, 0.0, 0.5]
CLOSELY = {"atol": 2e-5, "rtol": 1e-3}


@pytest.fixture(scope="session")
def caller(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("caller"), qwen_tokenizer()
    tokenizer.save_pretrained(folder)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 4096, "num_hidden_layers": 1}
    tiny.network("attention", **sizes, eos_token_id=tokenizer.eos_token_id).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def agent_recipe(models, tmp_path, monkeypatch):
    world_model = desk_model()
    monkeypatch.setattr(arena, "open_model", lambda *_, **__: world_model)
    fields = {"model": models["attention"], "worlds": [save_desk(tmp_path)], "tasks": ["close"], "lora_rank": 4}
    return lambda output="out", **more: AgentRecipe(**fields | {"output": tmp_path / output} | more)


@pytest.fixture
def scripted(agent_recipe, monkeypatch):
    """A trainer after one step on a group whose members follow these scripts. Only the sampling is replaced."""

    def make(scripts, rl=None, trainer=None, **fields):
        members = []

        async def reply(self, request):
            members.extend([self] * (self not in members))
            move = scripts[members.index(self)][len(self.samples)]
            said = self.speech.saying(move if isinstance(move, str) else MCP.action(move), MCP)
            said["content"] = said["content"].replace("```json", "Hmm.\n```json")
            answer = self.speech.answer(request.messages, said, {self.speech.tokenizer.eos_token_id})
            return Sample(self.speech.prompt(request.messages), answer), Reply(said["content"])

        monkeypatch.setattr(Policy, "reply", reply)
        steps = {"max_steps": 1, "max_grad_norm": 0, "optim": "sgd", "warmup_steps": 0, **QUIET, **(trainer or {})}
        stage = {"samples": len(scripts), "updates": 1, "learning_rate": 1, "trainer": steps, **(rl or {})}
        recipe = agent_recipe(rl=stage, **fields)
        student = Student.open(recipe, recipe.model, None)
        made = AgentCourse(recipe, arena.Arena(recipe, print)).trainer(student, "rl", recipe.rl, recipe.output)
        made.train()
        return student, made

    return make


def log_probabilities(network, sample):
    rows = network(torch.tensor([sample.prompt + sample.answer])).logits[0, len(sample.prompt) - 1 : -1]
    return rows.log_softmax(-1)[range(len(sample.answer)), sample.answer]


def assert_followed(student, trainer, rewards, observation_weight=0):
    """The step is plain gradient descent on the sampled tokens, each turn read by itself after its own prompt."""
    network, scored = student.network(False), torch.tensor([r for r in rewards if r is not None])
    loss = 0
    for rollout, reward in zip(trainer.rollouts, rewards, strict=True):
        if reward is not None:
            advantage = (reward - scored.mean()) / (scored.std() + 1e-4)
            loss -= (
                advantage * torch.cat([log_probabilities(network, s) for s in rollout.samples]).mean() / len(rewards)
            )
    if shown := [sample for rollout in trainer.rollouts for sample in rollout.observations]:
        loss -= observation_weight * torch.cat([log_probabilities(network, sample) for sample in shown]).mean()
    loss.backward()
    expected = {name: weight - weight.grad for name, weight in network.named_parameters() if "lora_B" in name}
    assert [rollout.reward for rollout in trainer.rollouts] == rewards and any(map(torch.any, expected.values()))
    torch.testing.assert_close({name: trainer.model.get_parameter(name) for name in expected}, expected, **CLOSELY)


@pytest.mark.parametrize(
    ("kind", "trainer"),
    [("attention", {}), ("hybrid", {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 3})],
)
def test_the_loss_falls_on_the_agents_tokens_alone(scripted, models, kind, trainer):
    student, made = scripted(SCRIPTS, trainer=trainer, model=models[kind])
    assert_followed(student, made, REWARDS)
    first, second, _ = (student.encoder.tokenizer.decode(s.prompt) for s in made.rollouts[0].samples)
    assert "guess" in second and "Hmm" not in second and "guess" not in first  # the history is rewritten
    assert "guess" not in student.encoder.tokenizer.decode(made.rollouts[0].tokens)
    assert made.args.importance_sampling_level == "sequence"


def test_observations_can_have_a_weight_of_their_own(scripted):
    student, made = scripted(SCRIPTS, rl={"observation_weight": 0.5})
    assert_followed(student, made, REWARDS, 0.5)
    for rollout in made.rollouts:
        texts = [student.encoder.tokenizer.decode(sample.answer) for sample in rollout.observations]
        assert texts == [turn.observation.text for turn in rollout.run.turns]


def test_a_simulator_failure_is_in_neither_the_loss_nor_the_baseline(scripted):
    student, made = scripted([*SCRIPTS, [GET, BREAK]])
    assert_followed(student, made, [*REWARDS, None])
    assert made.state.log_history[0]["discarded"] == 0.25 and made.state.log_history[0]["reward"] == 0.5


def test_a_group_of_equals_changes_nothing(scripted):
    _, made = scripted([SCRIPTS[0]] * 2)
    assert not any(weight.any() for name, weight in made.model.named_parameters() if "lora_B" in name)


def test_an_outage_stops_the_run(scripted):
    with pytest.raises(dreamenv.SimulatorError, match=r"it is down.*resume"):
        scripted([[BREAK]] * 2)


def test_a_failure_of_the_machine_is_not_scored(agent_recipe, monkeypatch):
    monkeypatch.setattr(Engine, "add", lambda self, job: job.done.set_exception(MemoryError("full")))
    with pytest.raises(MemoryError):
        train_agent(agent_recipe(rl={"samples": 2}))


def test_native_calls_are_prompted_as_an_endpoint_would_prompt_them(scripted, caller, endpoint, tmp_path):
    student, made = scripted(SCRIPTS, model=caller, calls="native")
    assert_followed(student, made, REWARDS)
    tokenizer, prompts = student.encoder.tokenizer, []

    def serve(body):
        for call in (call for message in body["messages"] for call in message.get("tool_calls", ())):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        options = {"tools": body["tools"], "add_generation_prompt": True, "return_dict": False}
        prompts.append(tokenizer.apply_chat_template(body["messages"], **options))
        move = SCRIPTS[0][len(prompts) - 1]
        said = NativeSpeech(tokenizer).saying(move if isinstance(move, str) else MCP.action(move), MCP)
        return 200, {"choices": [{"message": said, "finish_reason": "stop"}]}

    endpoint.respond = serve
    world = dreamenv.load(tmp_path / "desk.yaml", made._arena.model, store=made._arena._store)
    assert asyncio.run(attempt(ChatAgent(dreamenv.EndpointModel("m", endpoint.url)), world, "close")).meta["success"]
    assert prompts == [sample.prompt for sample in made.rollouts[0].samples]


def test_a_trained_agent_is_usable_at_once_and_is_shown_the_tokens_that_it_was_trained_on(cli, models, monkeypatch):
    task = {"name": "ping", "instruction": "Ping.", "checks": [{"call": {"tool": "ping"}}]}
    task["solution"] = {"actions": [{"name": "ping"}], "answer": "up"}
    turn = dreamenv.Turn(action={"name": "ping", "arguments": {}}, observation={"text": "pong <|end|>"})
    Path("real.jsonl").write_text(dreamenv.Trajectory(domain="mcp", turns=[turn]).to_line())
    world = {"domain": "mcp", "tools": [{"name": "ping"}], "traces": "real.jsonl", "tasks": [task]}
    Path("w.yaml").write_text(yaml.safe_dump(world))
    stages = {
        "sft": {"solutions": True, "epochs": 40, "learning_rate": 0.02, "trainer": {**QUIET, "save_steps": 99}},
        "rl": {"samples": 2, "temperature": 0.01, "max_tokens": 60, "trainer": QUIET},
    }
    fields = {"model": models["attention"], "output": "out", "worlds": ["w.yaml"], "lora_rank": 0}
    Path("r.yaml").write_text(yaml.safe_dump(fields | stages))
    answers, start = [], Chat.start
    monkeypatch.setattr(Chat, "start", lambda *given: answers.append(start(*given)) or answers[-1])

    said = cli("train", "run", "r.yaml").out
    assert "sft: 2 turns" in said and "2 attempts, of which 2 succeeded. Steps: known 2" in said
    sampled, answers[:] = {(*each.prompt, *each.output) for each in answers}, []
    agent = ("--agent-model", "out", "--agent-temperature", 0, "--seeds", 1, "--json")
    assert json.loads(cli("rollout", "w.yaml", *agent).out)["success"]["mean"] == 1
    assert {(*each.prompt, *each.output) for each in answers} == sampled
    [taught] = map(json.loads, Path("out/training/sft/rows.jsonl").read_text().splitlines())
    assert taught["tokens"] == answers[1].prompt + answers[1].output[:-1]
    assert taught["labels"] == answers[0].output + answers[1].output
    assert "--agent-model FOLDER" in Path("out/README.md").read_text()


@pytest.mark.parametrize("calls", ["text", "native"])
def test_only_successes_at_the_worlds_tasks_are_taught(agent_recipe, caller, tmp_path, calls):
    world = dreamenv.load(save_desk(tmp_path), desk_model())
    tried = [([GET, CLOSE], "T-2", "flaky", "desk"), ([GET], "T-2", "flaky", "desk"), ([CLOSE], "T-2", "flaky", "far")]
    runs = [asyncio.run(attempt(Script(*move), world, task, name=name)) for *move, task, name in tried]
    Path("runs.jsonl").write_text("".join(run.to_line() for run in runs))
    recipe = agent_recipe(model=caller, calls=calls, tasks=[], sft={"rollouts": ["runs.jsonl"], "solutions": True})
    student = Student.open(recipe, caller, None)
    speech = (NativeSpeech if calls == "native" else TextSpeech)(student.encoder.tokenizer)
    lessons = Lessons(student, speech, arena.Arena(recipe, print))
    [(_, row)] = lessons.rows(recipe.sft)
    shown, learnt = speech.tokenizer.decode(row["tokens"]), speech.tokenizer.decode(row["labels"])
    assert "timed out" in shown and "cursor" in shown and "timed out" not in learnt and "guess" not in learnt
    assert learnt.count("<|im_end|>") == 3 and learnt.count("<tool_call>" if calls == "native" else "```json") == 2
    reasons = ("attempts that did not succeed", "attempts at other worlds or tasks", "tasks with no solution")
    assert lessons.left_out == dict(zip(reasons, (1, 1, 2), strict=True))


def test_a_stopped_run_resumes_to_the_same_weights(agent_recipe, monkeypatch):
    def stop(text):
        if "step 3 of" in text:
            raise KeyboardInterrupt

    # A random model never earns a real reward, and would learn nothing.
    monkeypatch.setattr(gspo.Rollout, "reward", property(lambda self: sum(self.tokens) % 5 / 5))
    rl = {"samples": 2, "seeds": 2, "max_tokens": 2, "learning_rate": 0.05, "trainer": {"save_steps": 2, **QUIET}}
    whole, stopped, said = agent_recipe("whole", rl=rl), agent_recipe(rl=rl), []
    train_agent(whole)
    with pytest.raises(KeyboardInterrupt):
        train_agent(stopped, stop)
    assert train_agent(stopped, said.append)["rl"]["attempts"] == 4 and "rl: from step 2 of 4" in said
    one, other = (safetensors.torch.load_file(r.output / "rl/adapter_model.safetensors") for r in (whole, stopped))
    torch.testing.assert_close(one, other, atol=0, rtol=0)
    assert any(tensor.any() for name, tensor in one.items() if "lora_B" in name)
    assert {run.meta["seed"] for path in whole.output.rglob("0*.jsonl") for run in read_trajectories(path)} == {0, 1}
    with pytest.raises(dreamenv.InputError, match="rl stage was begun with other"):
        train_agent(agent_recipe(rl=rl, tasks=["flaky"]))


def test_attempts_are_sampled_from_the_weights_as_they_would_be_saved(scripted, tmp_path):
    student, made = scripted(SCRIPTS)
    made.save_model(tmp_path / "saved")
    ours = gspo.Snapshot(student, made.model, TextSpeech(student.encoder.tokenizer), dreamenv.Settings()).chat
    saved, stock = (
        dreamenv.EmbeddedModel(str(name), dtype="float32").chat for name in (tmp_path / "saved", student.weights.base)
    )
    ours, saved, stock = (
        torch.nn.utils.parameters_to_vector(c.engine.network.parameters()) for c in (ours, saved, stock)
    )
    assert torch.equal(ours, saved) and not torch.equal(ours, stock)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.yaml"], "no such world"),
        (["desk.yaml", "--task", "clsoe"], "Did you mean 'close'"),
        (["desk.yaml", "--rollouts", "no.jsonl"], "no.jsonl: cannot be read"),
        (["desk.yaml", "--rollouts", "desk.yaml"], "desk.yaml:1"),
        (["desk.yaml", "--solutions"], "tasks with no solution: 2"),
        (["desk.yaml", "--native"], "cannot read this model's tool calls"),
        (["desk.yaml", "--observation-weight", -1], "observation_weight"),
        (["desk.yaml", "-o", "."], "holds the input desk.yaml"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, models, tmp_path, arguments, message):
    save_desk(tmp_path)
    result = cli("train", "agent", "-o", "out", "--agent-model", models["attention"], *arguments)
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize(
    ("rl", "message"), [({"batch": 2}, "takes 2 tasks"), ({"trainer": {"use_vllm": True}}, "vllm")]
)
def test_settings_that_cannot_work_are_refused(agent_recipe, rl, message):
    with pytest.raises(dreamenv.InputError, match=message):
        train_agent(agent_recipe(rl=rl))
