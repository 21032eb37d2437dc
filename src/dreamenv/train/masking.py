"""The paper's loss masking by turn: a turn that mostly repeats its action teaches little."""

import re

KEPT = {"transform": 0.5, "boilerplate": 0.1, "echo": 0.05}
"""The share of such turns that stay in the loss. All other kinds stay whole."""


def category(action: str, observation: str) -> str | None:
    """The paper's kinds that are kept whole all have a novelty of a half or more, so they need no telling apart."""
    asked, seen = (set(re.findall(r"\w+", text.lower())) for text in (action, observation))
    if not seen:
        return None  # that a command prints nothing is worth learning
    overlap, novelty = len(asked & seen) / max(len(asked), 1), len(seen - asked) / len(seen)
    if novelty >= 0.5:
        return None
    if overlap >= 0.5:
        return "echo" if overlap >= 0.7 and novelty < 0.3 else "boilerplate"
    return "transform" if len(observation) < len(action) else None


def kept_share(action: str, observation: str) -> float:
    return KEPT.get(category(action, observation) or "", 1.0)
