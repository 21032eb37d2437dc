"""Tasks as a world file declares them: an instruction, a step limit, and checks that are data and never code."""

import math
from collections import Counter
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from dreamenv.core.faults import Fault
from dreamenv.core.written import Pattern, Written

CHECK_KINDS = ("answer", "table", "call", "order", "state")


def _keeps_its_spelling(given: Any) -> Any:
    for value in given if isinstance(given, list) else [given]:
        if isinstance(value, float):  # 3.10 has become 3.1 by now
            raise ValueError("put a fraction in quotes to match it as text, or use 'number'")
    return given


def _has_words(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be blank")
    return text


Text = Annotated[str, AfterValidator(_has_words)]
Texts = Annotated[list[Text], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
_SPELT = BeforeValidator(_keeps_its_spelling)
Count = Annotated[int, Field(ge=0)]
Cell = str | int | float | bool | None


class _Declared(Written):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class Match(_Declared):
    """What a text must be like. All that is given must hold."""

    equals: Annotated[str | None, _SPELT] = None
    contains: Annotated[Texts, _SPELT] = []
    excludes: Annotated[Texts, _SPELT] = []
    pattern: Pattern | None = None
    times: Count | None = None
    """How often `contains` and `pattern` occur. By default, at least once."""
    number: float | None = None
    tolerance: float = Field(default=0, ge=0)
    fields: dict[str, JsonValue] = {}
    """The text is a JSON object that has these."""

    @property
    def _is_asking(self) -> bool:
        is_exact = self.equals is not None or self.number is not None
        return bool(is_exact or self.contains or self.excludes or self.pattern or self.fields)

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.times is not None and not (self.contains or self.pattern):
            raise ValueError("'times' counts 'contains' or 'pattern'. Add one")
        if self.tolerance and self.number is None:
            raise ValueError("'tolerance' needs 'number'")
        if not self._is_asking:
            raise ValueError("give one of equals, contains, excludes, pattern, number and fields")
        return self


class State(Match):
    read: JsonValue = None
    """An action taken after the episode, with no faults. With none, the last screen is checked."""
    is_error: bool = False
    """The read should fail. Otherwise one that fails never matches, since an error may quote what is looked for."""

    @property
    def _is_asking(self) -> bool:
        return self.is_error or super()._is_asking


class Table(_Declared):
    columns: Texts = Field(min_length=1)
    key: Texts = Field(min_length=1)
    """The columns that tell one row from another."""
    rows: list[list[Cell]] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        if len(set(map(heading, self.columns))) < len(self.columns):
            raise ValueError("two columns have the same name")
        for name in set(self.key) - set(self.columns):
            raise ValueError(f"the key '{name}' is not one of the columns")
        for number, row in enumerate(self.rows, 1):
            if len(row) != len(self.columns):
                raise ValueError(f"row {number} has {len(row)} cells, for {len(self.columns)} columns")
        places = [self.columns.index(name) for name in self.key]
        keys = Counter(tuple(" ".join(str(row[at]).casefold().split()) for at in places) for row in self.rows)
        key, count = keys.most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} rows have the key '{', '.join(key)}'. Add a column to 'key'")
        return self


def heading(column: str) -> str:
    """Equal for the ways in which one column's name gets written."""
    return regex.sub(r"[\W_]+", "", column.casefold()) or column.strip()


class Call(_Declared):
    """Which of an episode's actions are meant."""

    tool: Text | None = None
    arguments: dict[str, JsonValue] = {}
    """The call has at least these. One item stands for any list that holds it."""
    pattern: Pattern | None = None
    """Is found in the action as it is written: a command, a GUI action, or a tool's name and arguments."""
    tried: bool = False
    """Count those that failed too."""
    exact: bool = False
    """An item does not stand for a list that holds it."""

    @model_validator(mode="after")
    def _means_something(self) -> Self:
        if not (self.tool or self.arguments or self.pattern):
            raise ValueError("give one of tool, arguments and pattern")
        return self


class CountedCall(Call):
    times: Count | None = None
    at_least: Count | None = None
    at_most: Count | None = None

    @property
    def bounds(self) -> tuple[int, float]:
        if self.times is not None:
            return self.times, self.times
        if self.at_most is None:
            return self.at_least or 1, math.inf
        return self.at_least or 0, self.at_most

    @model_validator(mode="after")
    def _can_be_met_and_missed(self) -> Self:
        if self.times is not None and (self.at_least, self.at_most) != (None, None):
            raise ValueError("give 'times', or 'at_least' and 'at_most', but not both")
        if self.at_least == 0 and self.at_most is None:
            raise ValueError("'at_least: 0' always holds. Add 'at_most'")
        if self.bounds[0] > self.bounds[1]:
            raise ValueError("'at_least' is above 'at_most'")
        return self


class Check(_Declared):
    name: Text | None = None
    """Of its score. By default its kind, numbered where there are several."""
    weight: float = Field(default=1, ge=0, le=1e6)
    answer: Match | None = None
    table: Table | None = None
    call: CountedCall | None = None
    order: list[Call] | None = Field(default=None, min_length=2)
    """Each is made, and none before the one that precedes it."""
    state: State | None = None

    @property
    def kind(self) -> str:
        return next(kind for kind in CHECK_KINDS if getattr(self, kind))

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in CHECK_KINDS) != 1:
            raise ValueError(f"a check has exactly one of {', '.join(CHECK_KINDS)}. Start each check with a dash")
        return self


class Solution(_Declared):
    """One way to pass when there are no faults. It is never shown to an agent."""

    actions: list[JsonValue] = []
    answer: str = ""


class Task(_Declared):
    name: Text
    instruction: Text
    max_steps: int = Field(default=30, ge=1)
    checks: list[Check] = []
    rubric: Text | None = None
    """What a judge looks for."""
    faults: list[Fault] = []
    """Added to the world's."""
    difficulty: Literal["easy", "medium", "hard"] | None = None
    solution: Solution | None = None

    @property
    def check_names(self) -> list[str]:
        kinds = Counter(check.kind for check in self.checks)
        return [
            check.name or (f"{check.kind} {number}" if kinds[check.kind] > 1 else check.kind)
            for number, check in enumerate(self.checks, 1)
        ]

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if not (self.rubric or any(check.weight for check in self.checks)):
            raise ValueError("a task needs a 'rubric', or 'checks' of which one has a weight above 0")
        name, count = Counter([*self.check_names, "rubric", "item_f1", "row_f1"]).most_common(1)[0]
        if count > 1:
            raise ValueError(f"the name '{name}' is taken. Give the check another")
        if self.solution and len(self.solution.actions) > self.max_steps:
            raise ValueError(
                f"the solution has {len(self.solution.actions)} actions, but max_steps is {self.max_steps}"
            )
        return self
