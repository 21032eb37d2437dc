"""Tiny random networks, and whole model folders made of them."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from dreamenv.core.world import BUNDLED
from dreamenv.domains.base import PROMPTS

TINY = {"vocab_size": 24, "hidden_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
TINY |= {"num_hidden_layers": 4, "eos_token_id": None, "initializer_range": 0.1}
CONFIGS = {
    "attention": lambda **more: transformers.LlamaConfig(**TINY | more, intermediate_size=32),
    "sliding": lambda **more: transformers.MistralConfig(**TINY | more, intermediate_size=32, sliding_window=16),
    # Qwen-AgentWorld's layout: three Gated DeltaNet layers to one of attention, with experts.
    "hybrid": lambda **more: transformers.Qwen3_5MoeTextConfig(
        **TINY | more,
        layer_types=["linear_attention"] * 3 + ["full_attention"],
        linear_key_head_dim=8,
        linear_value_head_dim=8,
        linear_num_key_heads=2,
        linear_num_value_heads=4,
        num_experts=4,
        num_experts_per_tok=2,
        moe_intermediate_size=16,
        shared_expert_intermediate_size=16,
    ),
}
TURNS = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
PLAIN = TURNS + "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
# Like Qwen's, it opens the reasoning itself unless told not to.
REASONING = (
    PLAIN + "{% if add_generation_prompt %}<think>\n{{ '\\n</think>\\n\\n' if enable_thinking is false }}{% endif %}"
)


def network(kind, **config):
    torch.manual_seed(0)
    made = transformers.AutoModelForCausalLM.from_config(CONFIGS[kind](**config), dtype=torch.float32).eval()
    for name, parameter in made.named_parameters():
        if name.endswith("A_log"):  # a slow decay, so that a wrong recurrent state shows in the tokens
            parameter.data.fill_(-4)
    return made


def save_model(folder, kind):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet, controls = pre_tokenizers.ByteLevel.alphabet(), ["<|end|>", "<|start|>", "<think>", "</think>"]
    files = [str(path) for path in sorted([*BUNDLED.glob("*.yaml"), *PROMPTS.glob("*.jinja")])]
    trainer = trainers.BpeTrainer(
        vocab_size=1500, special_tokens=controls, initial_alphabet=alphabet, show_progress=False
    )
    core.train(files, trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|end|>", pad_token="<|end|>")
    tokenizer.chat_template = REASONING if kind == "hybrid" else PLAIN
    tokenizer.save_pretrained(folder)
    layers = {} if kind == "hybrid" else {"num_hidden_layers": 2}
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 2048, "eos_token_id": 0, "pad_token_id": 0}
    network(kind, **sizes, **layers).save_pretrained(folder)
    return folder
