"""What the parts of a world file share, since people write them."""

import math
from functools import lru_cache
from typing import Annotated, Any

import regex
from pydantic import AfterValidator, Field, model_validator

from dreamenv.core.trajectory import Record

MAX_REPEATS = 100_000


class Written(Record):
    @model_validator(mode="before")
    @classmethod
    def _blank_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if value is not None or name not in cls.model_fields}


@lru_cache(maxsize=1024)
def compilable(pattern: str) -> str:
    # A search has a time limit but compiling has none, and `regex` writes out each counted repeat.
    counts = [(after, max(int(count), 1)) for after, count in regex.findall(r"(\)\s*)?\{\s*(\d{1,30})", pattern)]
    nested = math.prod(count for after_group, count in counts if after_group)
    if nested * max(sum(count for after_group, count in counts if not after_group), 1) > MAX_REPEATS:
        raise ValueError("the pattern's counted repeats are too large. Use + or *")
    try:
        regex.compile(pattern)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(compilable)]
