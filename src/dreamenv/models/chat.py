"""A request in, a reply out, on the embedded engine."""

import threading
from collections.abc import Sequence
from typing import Any

from tokenizers.decoders import DecodeStream

from dreamenv.core.errors import ContextOverflow, SimulatorError
from dreamenv.core.protocols import Message, Reply, Request
from dreamenv.core.trajectory import Usage
from dreamenv.core.wire import REPLY_TOKENS, check_progress
from dreamenv.models.engine import Engine
from dreamenv.models.settings import Settings
from dreamenv.models.tokens import Encoder
from dreamenv.models.weights import Weights, best_device, has_bfloat16

RETRY_TEMPERATURE = 0.7


class Chat:
    def __init__(self, network: Any, tokenizer: Any, settings: Settings) -> None:
        self.encoder = Encoder(tokenizer)
        self.engine, self.tokenizer, self.settings = Engine(network), tokenizer, settings
        self.window: int = settings.window or network.config.get_text_config().max_position_embeddings
        ends = network.generation_config.eos_token_id
        self.ends: set[int] = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}

    @property
    def plain(self) -> bool:
        return not self.encoder.reasons if self.settings.plain is None else self.settings.plain

    def reply(self, request: Request, abandoned: threading.Event) -> Reply:
        prompt = self.encoder.prompt(request.messages)
        if len(prompt) >= self.window * 0.9:
            raise ContextOverflow(f"the prompt has {len(prompt)} tokens and the window {self.window}")
        limit = min(self.settings.max_tokens or request.max_tokens or REPLY_TOKENS, self.window - len(prompt))
        cached = self.engine.prefill(prompt, self._landmarks(request.messages) if self.engine.needs_landmarks else ())
        # Begun with the prompt's last token, since some tokenizers drop a space at the start.
        decoder = DecodeStream(prompt[-1:], skip_special_tokens=False)
        text, count, finished = request.begun, 0, False
        settings = self.settings
        if request.is_retry and 0 < settings.temperature < RETRY_TEMPERATURE:  # or it would go round the same loop
            settings = settings.model_copy(update={"temperature": RETRY_TEMPERATURE})
        for token in self.engine.generate(prompt, settings, request.seed, limit):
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
            self.encoder.prompt([*messages[:index], Message(role="user", content="\0")])
            for index in (actions[0], actions[-1])
        ]


def load_chat(name: str, revision: str | None, settings: Settings, device: str | None, dtype: str | None) -> Chat:
    weights, device = Weights.find(name, revision), device or best_device()
    network = weights.network(dtype or ("auto" if has_bfloat16(device) else "float32"))
    chosen = weights.settings.model_copy(update=settings.model_dump(exclude_unset=True))
    return Chat(network.to(device), weights.tokenizer(), chosen)
