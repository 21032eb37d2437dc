"""Messages to tokens, for simulation and training alike."""

import re
from collections.abc import Sequence
from typing import Any

from dreamenv.core.protocols import Message
from dreamenv.core.wire import THINK

_QUOTED = re.compile("\U0010fffd(\\d+)\U0010fffd")  # private use, so no template acts on it


class Encoder:
    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise ValueError("its tokenizer has no chat template")
        self.tokenizer = tokenizer
        self.reasons = THINK in str(tokenizer.chat_template)
        self._controls = [*sorted(tokenizer.get_added_vocab(), key=len, reverse=True), "\U0010fffd"]
        self._control = re.compile("|".join(re.escape(token) for token in self._controls if token.strip()))

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """A special token that appears in a message, say in a file, stays text."""
        quoted = [{**message, "content": self.quote(message["content"])} for message in messages]
        begun = quoted.pop()["content"] if messages[-1]["role"] == "assistant" else ""
        # A reply that has been begun is the answer itself, so no template may open a reasoning block before it.
        options = {"enable_thinking": False} if begun else {}
        text = self.tokenizer.apply_chat_template(quoted, tokenize=False, add_generation_prompt=True, **options)
        return self.text(text + begun)

    def quote(self, text: str) -> str:
        return self._control.sub(lambda token: f"\U0010fffd{self._controls.index(token[0])}\U0010fffd", text)

    def text(self, text: str) -> list[int]:
        """Control tokens count as such, except in the parts that have been through `quote`."""
        tokens: list[int] = []
        text = text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair, which a tokenizer refuses
        for index, piece in enumerate(_QUOTED.split(text)):
            literal = index % 2 == 1
            piece = self._controls[int(piece)] if literal else piece
            tokens += self.tokenizer.encode(
                piece, add_special_tokens=False, split_special_tokens=literal, verbose=False
            )
        return tokens


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
