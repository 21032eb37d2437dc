"""verl's own data set, loop, parser and config. Only its model server, which needs a GPU, is scripted."""

import asyncio
import gc
import json
import pickle
import weakref
from pathlib import Path

import pytest
from fake_endpoint import refuses, says
from help_desk import BREAK, CLOSE, GET, HIDDEN, NESTED, desk, is_break, next_tokens, qwen_tokenizer, save_desk
from support import ROOT

import dreamenv

verl = pytest.importorskip("verl")

import hydra  # noqa: E402
from datasets import Dataset  # noqa: E402
from omegaconf import OmegaConf  # noqa: E402
from verl.experimental.agent_loop.agent_loop import DictConfigWrap, ToolListWrap  # noqa: E402
from verl.tools.tool_registry import load_all_tools  # noqa: E402
from verl.utils.dataset.rl_dataset import RLHFDataset  # noqa: E402
from verl.workers.rollout.replica import TokenOutput  # noqa: E402

from dreamenv.serve.adapters.verl import WorldTool, rows  # noqa: E402

LONG = "x" * 300


class Server:
    def __init__(self, tokenizer, script):
        self.tokenizer, self.script, self.shown = tokenizer, script, ""

    async def generate(self, prompt_ids, **_):
        self.shown = self.tokenizer.decode(prompt_ids)
        tokens = next_tokens(self.tokenizer, prompt_ids, self.script)
        return TokenOutput(token_ids=tokens, log_probs=[-1.0] * len(tokens))


@pytest.fixture
def roll(tmp_path, endpoint):
    def respond(body):
        return refuses(400, "it is down") if is_break(body["messages"]) else says(f"{LONG} {len(endpoint.requests)}")

    endpoint.respond, tokenizer = respond, qwen_tokenizer()
    config = OmegaConf.load(Path(verl.__file__).parent / "trainer/config/_generated_ppo_trainer.yaml")
    config.data.update(max_prompt_length=3000, max_response_length=3000, filter_overlong_prompts=False)
    config.data.cache_dir = str(tmp_path)
    [entry] = OmegaConf.load(ROOT / "recipes/verl-agent-loop.yaml")
    entry.settings = {"world": save_desk(tmp_path), "model": "m", "base_url": endpoint.url}
    Dataset.from_list(rows(desk(), [7, 8])).to_parquet("train.parquet")
    data = RLHFDataset("train.parquet", tokenizer, config.data)

    async def rollout(script, row=0, tools=(), **limits):
        config.actor_rollout_ref.rollout.multi_turn.update(limits)
        assert data[row]["agent_name"] == entry.name
        server = Server(tokenizer, script)
        loop = hydra.utils.instantiate(  # as AgentLoopWorker does
            config=entry,
            trainer_config=DictConfigWrap(config),
            server_manager=server,
            tokenizer=tokenizer,
            processor=None,
            hf_model_type="qwen2",
            dataset_cls=RLHFDataset,
            data_config=DictConfigWrap(config.data),
            tools=ToolListWrap(list(tools)),
        )
        rollout.servers.append(server)
        try:
            return await loop.run({}, **data[row])
        finally:
            rollout.episodes.append(weakref.ref(loop._episode))

    rollout.servers, rollout.episodes = [], []
    return rollout


def test_a_group_shares_a_world_and_each_rollout_keeps_its_own_state(roll, endpoint):
    async def group():
        scripts = [[GET, CLOSE, "<think>T-1?</think>T-2"], [GET, "No idea."], [CLOSE, GET, "T-2"]]
        return await asyncio.gather(*map(roll, scripts), roll([GET, "T-2"], row=1))

    outputs = asyncio.run(group())
    assert [output.reward_score for output in outputs] == [1.0, 0.0, 1.0, 0.5]
    assert outputs[0].extra_fields["reward_extra_info"] == {"acc": 1.0, "cut_off": 0.0}
    assert len(endpoint.requests) == 4  # the first read once a seed, the write, and the read after it
    shown = roll.servers[0].shown
    assert LONG in shown and json.dumps(NESTED["properties"]) in shown and HIDDEN not in shown
    assert b"dreamenv" not in pickle.dumps(outputs[0].extra_fields)
    gc.collect()
    assert [episode() for episode in roll.episodes] == [None] * 4


@pytest.mark.parametrize(
    ("script", "limits"),
    [([CLOSE, GET, GET], {}), ([[CLOSE, GET, GET]], {"max_parallel_calls": 3}), ([CLOSE, GET], {"max_user_turns": 1})],
)
def test_a_cut_off_rollout_ends_on_the_agents_token_with_no_answer(roll, script, limits):
    output = asyncio.run(roll(script, **limits))
    assert (output.reward_score, output.extra_fields["reward_extra_info"]) == (0.5, {"acc": 0.0, "cut_off": 1.0})
    assert output.response_mask[-1] == 1
    assert len(output.response_ids) == len(output.response_mask) == len(output.response_logprobs)


def test_a_simulator_failure_is_raised_before_the_agent_sees_anything(roll):
    with pytest.raises(dreamenv.SimulatorError, match="it is down"):
        asyncio.run(roll([BREAK, "T-2"]))
    assert "<tool_response>\n" not in roll.servers[0].shown


def test_tools_from_verls_own_config_stay(roll):
    schema = {"type": "function", "function": {"name": "other", "description": "Not simulated."}}
    tool = {"class_name": "verl.tools.base_tool.BaseTool", "config": {"type": "native"}, "tool_schema": schema}
    Path("tools.yaml").write_text(json.dumps({"tools": [tool]}))
    script = [{"name": "other", "arguments": {}}, CLOSE, "T-2"]
    assert asyncio.run(roll(script, row=2, tools=load_all_tools("tools.yaml", None))).reward_score == 1
    assert "Updated the tool state." in roll.servers[0].shown and "timed out" in roll.servers[0].shown


def test_parsers_get_each_arguments_type():
    properties = WorldTool(None, desk().tools[1]).tool_schema.function.parameters.properties
    assert {name: part.type for name, part in properties.items()} == {
        "id": "string",
        "due-in": "integer",
        "notes": "array",
    }
