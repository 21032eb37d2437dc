"""How a model is sampled and addressed."""

from pydantic import Field

from dreamenv.core.trajectory import Record, Version

DEFAULTS_FILE = "dreamenv.json"
CACHE_BYTES = 2**31
"""Of keys and values in the embedded engine."""


class Settings(Record):
    """Each of these can change an answer, so stored answers are keyed on all of them.

    The sampling defaults are Qwen-AgentWorld's. There is no presence penalty, because it harms copying.
    """

    temperature: float = Field(default=0.6, ge=0, allow_inf_nan=False)
    top_p: float = Field(default=0.95, gt=0, le=1)
    top_k: int = Field(default=20, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)
    """By default 32,768, fitted to the window."""
    window: int | None = Field(default=None, ge=512)
    """By default, what the model or its server reports."""
    plain: bool | None = None
    """By default, true only for an embedded model whose chat template has no reasoning."""
    revision: str | None = None
    """Which weights to download. For an endpoint it is a label that keeps stored answers apart."""


class Defaults(Record):
    """The file beside a trained model that says how it is meant to be run. A user's own settings come first."""

    version: Version = 1
    settings: Settings
