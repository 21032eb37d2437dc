"""The markers of Qwen-AgentWorld's wire format, and how to get an observation out of a reply."""

import re

from dreamenv.core.errors import BadReply
from dreamenv.core.protocols import Reply

MARKER = "**Environment Observation:**\n"
OPEN, CLOSE = "<predicted_observation>", "</predicted_observation>"
THINK, END_THINK = "<think>", "</think>"

REPLY_TOKENS = 32_768
"""Qwen-AgentWorld's own limit. Smaller ones cut its reasoning short."""
CHARACTERS_PER_TOKEN = 3
"""A cautious guess for fitting prompts. Denser text overflows the window and is fitted again."""

_TAG = re.compile(f"{OPEN}|{CLOSE}")
_OPEN_AT_LINE_START = re.compile(f"^{OPEN}", re.MULTILINE)


def read_reply(reply: Reply) -> tuple[str, str]:
    """The observation, exactly as written, and the reasoning before it."""
    text = reply.text
    if not reply.finished:
        raise BadReply("the reply was cut off before it ended; the model needs a larger window or --max-tokens")
    if text.lstrip().startswith(MARKER.strip()) and not text.rstrip().endswith(CLOSE):
        return text.lstrip().removeprefix(MARKER.strip()).removeprefix("\n"), reply.reasoning
    end = text.rfind(CLOSE)
    start = _answer_start(text[:end]) if end >= 0 else -1
    if start < 0:
        advice = "; for a small model that does not follow the tags, pass --plain" if text.strip() else ""
        raise BadReply(f"the reply has no {OPEN} block{advice}")
    before, after = text[:start], text[end:]
    if END_THINK in after or OPEN in after or (before.lstrip().startswith(THINK) and END_THINK not in before):
        raise BadReply("the reply has only a draft inside its reasoning")
    observation = text[start + len(OPEN) : end].removeprefix("\n").removeprefix(MARKER).removesuffix("\n")
    return observation, reply.reasoning or before.strip().removeprefix(THINK).removesuffix(END_THINK).strip()


def _answer_start(text: str) -> int:
    """Where the block that ends `text` opens. Reasoning may hold drafts, and an observation may hold any tag."""
    depth = 1
    for tag in reversed(list(_TAG.finditer(text))):
        depth += 1 if tag.group() == CLOSE else -1
        if depth == 0:
            start = tag.start()
            break
    else:  # the observation holds a lone closing tag
        after_thinking = text.find(OPEN, text.find(END_THINK) + 1)
        return after_thinking if after_thinking >= 0 else text.find(OPEN)
    # An unclosed block that began a line is the real one, and the tag found so far is part of its text.
    floor = max(text.rfind(mark, 0, start) + len(mark) if mark in text[:start] else 0 for mark in (END_THINK, CLOSE))
    outer = _OPEN_AT_LINE_START.search(text[floor:start])
    return floor + outer.start() if outer else start


def check_progress(text: str) -> None:
    """Stop a reply that is going round in circles. Real output repeats too, so a tagged answer gets more room."""
    span = 16_000 if text.rfind(OPEN) > text.rfind(CLOSE) else 2_000
    if len(text) < span:
        return
    earlier = text.rfind(text[-500:], 0, -1)
    period = len(text) - 500 - earlier
    span = max(span, 4 * period)
    if earlier >= 0 and text[-span:] == text[-span - period : -period]:
        raise BadReply("the model kept repeating itself; a broken quantisation or greedy sampling can cause this")
