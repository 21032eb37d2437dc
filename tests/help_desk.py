"""A small world with tasks, for the tests of each framework's adapter."""

import json

import yaml
from support import call, read

import dreamenv

HIDDEN = "Billing is secretly locked."
NESTED = {
    "type": "object",
    "properties": {
        "id": {"type": "string", "pattern": "^T-"},
        "due-in": {"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 1}]},
        "notes": {"type": "array", "items": {"type": "object", "properties": {"self": {"enum": [1, 2]}}}},
    },
    "required": ["id"],
}
CHECKS = [{"call": {"tool": "tickets.close", "times": 1}}, {"answer": {"contains": "T-2"}}]
WORLD = {
    "domain": "mcp",
    "instructions": HIDDEN,
    "tools": [read("get"), {"name": "tickets.close", "description": "Close one.", "inputSchema": NESTED}],
    "tasks": [
        {"name": "close", "instruction": "Close T-2.", "max_steps": 2, "checks": CHECKS},
        {
            "name": "flaky",
            "instruction": "Close T-2 anyhow.",
            "checks": CHECKS,
            "faults": [{"kind": "lost_reply", "nth": 1}, {"kind": "paginate", "tool": "get"}],
        },
    ],
}
GET, CLOSE, BREAK = call("get"), call("tickets.close", id="T-2"), call("get", what="boom")


def desk(model=None):
    return dreamenv.load(dreamenv.World(**WORLD), model or desk_model())


def desk_model():
    """Its answers are all different, and it fails on `BREAK`."""

    def answer(messages):
        return dreamenv.SimulatorError("it is down") if is_break(messages) else f"guess {len(model.calls)}"

    model = dreamenv.ScriptedModel(answer)
    return model


def is_break(messages):
    return "boom" in messages[-1]["content"]


def save_desk(folder, *tasks):
    (folder / "desk.yaml").write_text(yaml.safe_dump(WORLD | {"tasks": [*WORLD["tasks"], *tasks]}, sort_keys=False))
    return str(folder / "desk.yaml")


def qwen_tokenizer():
    """Qwen's tool-calling template over a vocabulary of bytes."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from trl.chat_template_utils import qwen2_5_chat_template

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(["<|im_start|>", "<|im_end|>", "<|endoftext|>"])
    ends = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, chat_template=qwen2_5_chat_template, **ends)


def next_tokens(tokenizer, prompt_ids, script):
    """The script's next line: an answer, a call, or a list of calls."""
    line = script[tokenizer.decode(prompt_ids).count("<|im_start|>assistant") - 1]
    calls = line if isinstance(line, list) else [line]
    text = line if isinstance(line, str) else "\n".join(f"<tool_call>\n{json.dumps(c)}\n</tool_call>" for c in calls)
    return tokenizer.encode(text + "<|im_end|>")
