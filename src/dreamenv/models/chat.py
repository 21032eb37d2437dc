"""A request in, a reply out, on the embedded engine."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from llguidance import LLTokenizer
from tokenizers.decoders import DecodeStream

from dreamenv.core.errors import ContextOverflow
from dreamenv.core.protocols import Message, Reply, Request
from dreamenv.core.trajectory import Usage
from dreamenv.core.wire import MARKER, REPLY_TOKENS, check_progress
from dreamenv.models.engine import Engine
from dreamenv.models.fused import can_fuse, fuse
from dreamenv.models.grammar import Grammar, grammar_for, vocabulary_of
from dreamenv.models.job import Job
from dreamenv.models.settings import Settings
from dreamenv.models.tokens import Encoder
from dreamenv.models.weights import Weights, best_device, has_bfloat16

RETRY_TEMPERATURE = 0.7


class Chat:
    def __init__(self, network: Any, tokenizer: Any, settings: Settings, cache_bytes: int) -> None:
        self.encoder = Encoder(tokenizer)
        self.engine, self.tokenizer, self.settings = Engine(network, cache_bytes), tokenizer, settings
        self.window: int = settings.window or network.config.get_text_config().max_position_embeddings
        ends = network.generation_config.eos_token_id
        self.ends: set[int] = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}

    @property
    def plain(self) -> bool:
        return not self.encoder.reasons if self.settings.plain is None else self.settings.plain

    def start(self, request: Request, done: Future[None]) -> "Answer":
        """The engine's steps will write the answer, and then settle `done`."""
        prompt = self.encoder.prompt(request.messages)
        if len(prompt) >= self.window * 0.9:
            raise ContextOverflow(f"the prompt has {len(prompt)} tokens and the window {self.window}")
        limit = min(self.settings.max_tokens or request.max_tokens or REPLY_TOKENS, self.window - len(prompt))
        settings = self.settings
        if request.is_retry and 0 < settings.temperature < RETRY_TEMPERATURE:  # or it would go round the same loop
            settings = settings.model_copy(update={"temperature": RETRY_TEMPERATURE})
        similar = self._landmarks(request.messages) if self.engine.cache.needs_landmarks else ()
        answer = Answer(
            *(prompt, settings, request.seed, limit, self.ends, similar, self._grammar(request), done),
            request=request,
            tokenizer=self.tokenizer.backend_tokenizer,
        )
        self.engine.add(answer)
        return answer

    def _grammar(self, request: Request) -> Grammar | None:
        if request.output_schema is None or not (request.begun and self.ends):
            return None
        return grammar_for(request.output_schema, self._vocabulary, request.begun.removeprefix(MARKER))

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        return vocabulary_of(self.tokenizer, self.engine.network.config.get_text_config().vocab_size, self.ends)

    def _landmarks(self, messages: Sequence[Message]) -> list[list[int]]:
        """Prompts that part from this one where later ones will: at the first action and at the last."""
        actions = [index for index, message in enumerate(messages) if message["role"] == "user"]
        return [
            self.encoder.prompt([*messages[:index], Message(role="user", content="\0")])
            for index in (actions[0], actions[-1])
        ]


@dataclass(eq=False, kw_only=True)
class Answer(Job):
    request: Request
    tokenizer: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        # Begun with the prompt's last token, since some tokenizers drop a space at the start.
        self._decoder = DecodeStream(self.prompt[-1:], skip_special_tokens=False)
        self._text, self._count, self._finished = self.request.begun, 0, False

    @property
    def reply(self) -> Reply:
        usage = Usage(prompt_tokens=len(self.prompt), cached_tokens=self.cached, output_tokens=self._count)
        return Reply(self._text, "", self._finished, usage)

    def advance(self, logits: torch.Tensor, draft: list[int]) -> bool:
        ended = super().advance(logits, draft)
        if self.request.on_text:
            self.request.on_text(self._text, "")
        return ended

    def take(self, token: int) -> bool:
        if token not in self.ends:
            self._text += self._decoder.step(self.tokenizer, token) or ""
            self._count += 1
        self._finished = token in self.ends or self.request.ending(self._text) is not None
        if not self._finished and self._count % 64 == 0:
            check_progress(self._text)
        return self._finished


def load_chat(
    name: str, revision: str | None, settings: Settings, device: str | None, dtype: str | None, cache_bytes: int
) -> Chat:
    weights, device = Weights.find(name, revision), device or best_device()
    network = weights.network(dtype or ("auto" if has_bfloat16(device) else "float32")).to(device)
    if can_fuse(network):
        fuse(network)
    chosen = weights.settings.model_copy(update=settings.model_dump(exclude_unset=True))
    return Chat(network, weights.tokenizer(), chosen, cache_bytes)
