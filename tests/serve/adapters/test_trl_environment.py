import json
import math

import pytest
import tiny
import torch
from help_desk import BREAK, CLOSE, GET, HIDDEN, NESTED, desk, next_tokens, qwen_tokenizer
from support import simulate
from trl import GRPOConfig, GRPOTrainer

import dreamenv
from dreamenv.serve.adapters.trl import trainer_arguments


class Forced(GRPOTrainer):
    """Only the sampling is replaced. Each rollout opens with its own number, by which it finds its script."""

    def _generate_single_turn(self, prompt_ids, images, num_generations):
        tokenizer, replies = self.processing_class, []
        for place, ids in enumerate(prompt_ids):
            _, later, number = tokenizer.decode(ids).partition("assistant\n#")
            lead = [] if later else tokenizer.encode(f"#{place}\n")
            self.shown.append(tokenizer.decode(ids))
            replies.append(lead + next_tokens(tokenizer, ids, self.scripts[int(number[0]) if later else place]))
        return replies, None, None

    def _calculate_rewards(self, *arguments):
        self.rewards = super()._calculate_rewards(*arguments)
        return self.rewards


def make_trainer(world, scripts, task="close", skip_failures=False, **settings):
    tokenizer = qwen_tokenizer()
    model = tiny.network("attention", vocab_size=len(tokenizer), num_hidden_layers=1, max_position_embeddings=4096)
    group = {"per_device_train_batch_size": len(scripts), "num_generations": len(scripts)}
    quiet = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "disable_tqdm": True}
    config = GRPOConfig("out", max_steps=1, max_completion_length=900, logging_steps=1, **group, **quiet, **settings)
    given = trainer_arguments(world, [7], [task], skip_failures=skip_failures)
    trainer = Forced(model, args=config, processing_class=tokenizer, **given)
    trainer.scripts, trainer.shown = scripts, []
    return trainer


@pytest.fixture(autouse=True)
def _quiet(monkeypatch):
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")


def test_a_grpo_step_learns_from_the_tasks_reward():
    world = desk()
    scripts = [[GET, CLOSE, "T-2"], [GET, "No idea."], [CLOSE, GET, GET, "T-2"], [GET, GET, GET, GET]]
    trainer = make_trainer(world, scripts, max_tool_calling_iterations=3, learning_rate=0.01)
    before = trainer.model.lm_head.weight.clone()
    trainer.train()
    assert trainer.rewards.flatten().tolist() == [1.0, 0.0, 0.5, 0.0]
    assert not torch.equal(before, trainer.model.lm_head.weight)
    logged = trainer.state.log_history[0]
    assert [logged[f"dreamenv/{name}"] for name in ("success", "cut_off", "failed")] == [0.25, 0.5, 0]
    tools = [json.loads(line) for line in trainer.shown[0].splitlines() if line.startswith('{"type"')]
    assert tools[1]["function"] == {"name": "tickets.close", "description": "Close one.", "parameters": NESTED}
    assert HIDDEN not in "".join(trainer.shown)
    first = [environment.current.episode.turns[0].observation.text for environment in trainer.environments]
    assert first[0] == first[1] == first[3] != first[2]


@pytest.mark.parametrize(("other", "skip_failures"), [([CLOSE, "T-2"], False), ([BREAK, "T-2"], True)])
def test_a_simulator_failure_stops_training_before_the_update(other, skip_failures):
    trainer = make_trainer(desk(), [[BREAK, "T-2"], other], skip_failures=skip_failures)
    with pytest.raises(dreamenv.SimulatorError, match="it is down"):
        trainer.train()
    assert trainer.state.global_step == 0
    assert "it is down" not in "".join(trainer.shown)


def test_a_skipped_failure_has_no_reward_and_faults_strike():
    trainer = make_trainer(desk(), [[BREAK, "T-2"], [CLOSE, "T-2"], [CLOSE, CLOSE, "T-2"]], "flaky", True)
    trainer.train()
    failed, *rest = trainer.rewards.flatten().tolist()
    assert math.isnan(failed) and rest == [1.0, 0.5]
    assert next(iter(trainer._logs["advantages"])) == 0
    shown = "".join(trainer.shown)
    assert "timed out" in shown and '"cursor"' in shown and "lost_reply" not in shown


def test_a_tool_that_trl_would_take_for_its_own_method_is_refused():
    task = {"name": "t", "instruction": "Go.", "checks": [{"answer": {"equals": "x"}}]}
    with pytest.raises(dreamenv.InputError, match="tool named 'reset'"):
        trainer_arguments(simulate(tools=[{"name": "reset"}], tasks=[task]), [0])
