"""Messages to tokens and back, for the embedded engine."""

import re
import sys
import threading
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from tokenizers.decoders import DecodeStream

from dreamenv.core.errors import ContextOverflow, SimulatorError
from dreamenv.core.protocols import Message, Reply, Request
from dreamenv.core.trajectory import Usage
from dreamenv.core.wire import REPLY_TOKENS, THINK, check_progress
from dreamenv.models.engine import Engine
from dreamenv.models.settings import Settings

_QUOTED = re.compile("\U0010fffd(\\d+)\U0010fffd")  # private use, so no template acts on it


class Chat:
    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        if not tokenizer.chat_template:
            raise ValueError("its tokenizer has no chat template")
        self.engine, self.tokenizer, self.settings = Engine(network), tokenizer, settings
        self.window: int = settings.window or network.config.get_text_config().max_position_embeddings
        ends = network.generation_config.eos_token_id
        self.ends: set[int] = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        self._controls = [*sorted(tokenizer.get_added_vocab(), key=len, reverse=True), "\U0010fffd"]
        self._control = re.compile("|".join(re.escape(token) for token in self._controls if token.strip()))

    def encode(self, messages: Sequence[Message]) -> list[int]:
        """The prompt's tokens. A control token that appears in a message, say in a file, stays text."""
        quoted = [{**message, "content": self._quote(message["content"])} for message in messages]
        begun = quoted.pop()["content"] if messages[-1]["role"] == "assistant" else ""
        text = self.tokenizer.apply_chat_template(quoted, tokenize=False, add_generation_prompt=True) + begun
        tokens: list[int] = []
        for index, piece in enumerate(_QUOTED.split(text)):
            literal = index % 2 == 1
            piece = self._controls[int(piece)] if literal else piece
            tokens += self.tokenizer.encode(
                piece, add_special_tokens=False, split_special_tokens=literal, verbose=False
            )
        return tokens

    def _quote(self, text: str) -> str:
        return self._control.sub(lambda token: f"\U0010fffd{self._controls.index(token[0])}\U0010fffd", text)

    @property
    def plain(self) -> bool:
        return THINK not in str(self.tokenizer.chat_template) if self.settings.plain is None else self.settings.plain

    def reply(self, request: Request, abandoned: threading.Event) -> Reply:
        prompt = self.encode(request.messages)
        if len(prompt) >= self.window * 0.9:
            raise ContextOverflow(f"the prompt has {len(prompt)} tokens and the window {self.window}")
        limit = min(self.settings.max_tokens or request.max_tokens or REPLY_TOKENS, self.window - len(prompt))
        cached = self.engine.prefill(prompt, self._landmarks(request.messages) if self.engine.needs_landmarks else ())
        # Begun with the prompt's last token, since some tokenizers drop a space at the start.
        decoder = DecodeStream(prompt[-1:], skip_special_tokens=False)
        text, count, finished = request.begun, 0, False
        for token in self.engine.generate(prompt, self.settings, request.seed, limit):
            if abandoned.is_set():
                raise SimulatorError("The step was cancelled.")
            if token not in self.ends:
                text += decoder.step(self.tokenizer.backend_tokenizer, token) or ""
                count += 1
            if finished := token in self.ends or request.ending(text) is not None:
                break
            if count % 64 == 0:
                check_progress(text)
        return Reply(text, "", finished, Usage(prompt_tokens=len(prompt), cached_tokens=cached, output_tokens=count))

    def _landmarks(self, messages: Sequence[Message]) -> list[list[int]]:
        """Prompts that part from this one where later ones will: at the first action and at the last."""
        actions = [index for index, message in enumerate(messages) if message["role"] == "user"]
        return [
            self.encode([*messages[:index], Message(role="user", content="\0")]) for index in (actions[0], actions[-1])
        ]


def load_chat(name: str, revision: str | None, settings: Settings, device: str | None, dtype: str | None) -> Chat:
    if not sys.stderr.isatty():
        transformers.utils.logging.disable_progress_bar()
    device = device or ("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")
    if dtype is None:
        # Without hardware for it, bfloat16 is emulated and far slower than float32.
        features = torch.cpu.get_capabilities()
        dtype = "auto" if device != "cpu" or features.get("avx512_bf16") or features.get("amx_bf16") else "float32"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(
        name, revision=revision, dtype=dtype, trust_remote_code=False
    )
    return Chat(network.to(device), tokenizer, settings)
