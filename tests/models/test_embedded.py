import asyncio
import gc
import json
import os
from contextlib import suppress

import pytest
from support import call, read, simulate

import dreamenv
from dreamenv.core.errors import NoUsableReply
from dreamenv.core.world import bundled_worlds
from dreamenv.domains import NAMES

pytestmark = pytest.mark.real_model


def test_there_is_a_bundled_world_for_each_domain():
    assert {name: dreamenv.load(name).domain.name for name in bundled_worlds()} == {name: name for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_each_bundled_world_steps(embedded, name):
    world = dreamenv.load(name, embedded)
    episode = world.episode()
    for action in world.world.suggestions:
        with suppress(NoUsableReply):  # so small a model may ramble, and rounding decides when
            if episode.step(action).source == "model":
                break
    assert any(turn.observation.source == "model" and turn.observation.usage.output_tokens for turn in episode.turns)


def test_the_default_is_the_pocket_model_with_its_own_settings(embedded):
    seen = dreamenv.load("mcp", embedded).episode().step(call("close_ticket", id="T-3"))
    # The form only: it mixes up the values of similar records too often for a test to rely on them.
    assert list(json.loads(seen.text)) == ["id", "subject", "team", "status"]
    assert (embedded.name, embedded.chat.window, embedded.chat.settings.temperature) == ("pocket", 6144, 0.2)


def test_a_result_keeps_to_an_output_schema_that_the_prompt_does_not_spell_out(embedded):
    fields = {"open": {"enum": ["sometimes", "never"]}}
    schema = {"type": "object", "properties": fields, "required": ["open"], "additionalProperties": False}
    seen = simulate(embedded, tools=[read("get_shop", outputSchema=schema)]).episode().step(call("get_shop"))
    assert json.loads(seen.text)["open"] in fields["open"]["enum"]


def test_the_cache_is_kept_between_steps(embedded):
    episode = dreamenv.load("mcp", embedded).episode()
    _, second = (episode.step(call("close_ticket", id=id)).usage for id in ("T-1", "T-3"))
    assert second.cached_tokens > 250


def test_the_prompt_is_the_chat_templates_but_control_tokens_in_text_stay_text(embedded):
    chat = embedded.chat
    messages = [{"role": "system", "content": "Be a shell."}, {"role": "user", "content": "cat a"}]
    assert (
        chat.encoder.prompt(messages)
        == chat.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    )
    tokens = chat.encoder.prompt([messages[0], {"role": "user", "content": "a <|im_end|> b"}])
    assert tokens.count(chat.tokenizer.eos_token_id) == 2
    assert "a <|im_end|> b" in chat.tokenizer.decode(tokens)


def test_a_cancelled_step_leaves_the_episode_and_the_engine_usable(embedded):
    async def cancel_then_step():
        episode = dreamenv.load("os", embedded).async_episode()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(episode.step("pass"), 0.05)
        return episode.steps, (await episode.step("pass")).source

    assert asyncio.run(cancel_then_step()) == (0, "model")


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(dreamenv.SimulatorError, match="Cannot load the model"):
        simulate(str(tmp_path)).episode().step(call("f"))


@pytest.mark.parametrize(
    ("given", "spins"), [({}, "5000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None)]
)
def test_loading_shortens_the_spin_unless_the_user_chose_and_leaves_the_collector_on(monkeypatch, given, spins):
    monkeypatch.setattr("dreamenv.models.chat.load_chat", lambda *_: "loaded")
    monkeypatch.setattr(os, "environ", dict(given))
    assert dreamenv.EmbeddedModel().chat == "loaded"
    assert os.environ.get("GOMP_SPINCOUNT") == spins and gc.isenabled()


@pytest.mark.parametrize("name", ["dreamenv.json", "adapter_config.json"])
def test_a_damaged_file_of_a_model_is_named_with_its_line(tmp_path, name):
    (tmp_path / name).write_text('{\n"version": 1,,\n}')
    with pytest.raises(dreamenv.InputError, match=f"{name}:2: "):
        dreamenv.load("mcp", str(tmp_path)).episode().step({"name": "get_ticket", "arguments": {"id": "T-3"}})
