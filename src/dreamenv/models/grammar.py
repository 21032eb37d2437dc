"""Holding a reply to a tool's output schema, or to an error message, with llguidance."""

import json
from typing import Any

import llguidance.hf
import torch
from llguidance import LLMatcher, LLTokenizer

from dreamenv.core.schemas import structured_content, wrapped_schema

# Both are forms that `outcomes.is_error` knows.
_ERROR_LINE = r"/(Error|error|MCP error)(:| [0-9]{3}:| -| executing | calling )[^\n]*/"
_ERROR_OBJECT = {
    "type": "object",
    "properties": {"error": {"type": "string", "minLength": 1}},
    "required": ["error"],
    "additionalProperties": False,
}


class Grammar:
    """If the matcher meets one of its limits part-way, the rest of the reply is free, and is checked like any other."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    def allowed_part(self, draft: list[int]) -> list[int]:
        return draft if self._matcher.is_error() else draft[: self._matcher.validate_tokens(draft)]

    def mask(self, logits: torch.Tensor) -> torch.Tensor:
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        if self._matcher.is_error():
            return logits
        return logits.masked_fill((allowed[: len(logits)] == 0).to(logits.device), -torch.inf)

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)


def vocabulary_of(tokenizer: Any, size: int, ends: set[int]) -> LLTokenizer:
    return llguidance.hf.from_tokenizer(tokenizer, max(size, len(tokenizer)), sorted(ends))


def grammar_for(schema: dict[str, Any], vocabulary: LLTokenizer, begun: str) -> Grammar | None:
    """For a result that starts with `begun`. None if any text would do, or the library cannot follow the schema."""
    if structured_content(schema, "any text") is not None:
        return None
    rules = {"whole": schema, "failure": _ERROR_OBJECT}
    forms = ["whole", "failure", _ERROR_LINE]
    if bare := wrapped_schema(schema):
        shared = {name: schema[name] for name in ("$defs", "definitions") if name in schema}
        rules["bare"] = bare | shared
        forms.append("bare")
        if isinstance(bare.get("items"), dict):
            rules["item"] = bare["items"] | shared
            forms.append(r'item ("\n" item)*')
    lines = [f"start: {' | '.join(forms)}", *(f"{name}: %json {json.dumps(rule)}" for name, rule in rules.items())]
    matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark("\n".join(lines)), log_level=0)
    matcher.consume_tokens(vocabulary.greedy_tokenize(begun))
    return None if matcher.is_error() else Grammar(matcher)
