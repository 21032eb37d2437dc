"""What an invented world is about: its tables and the words for them. A spec holds no facts, and a model may write one.

Facts are drawn in code and put into the `{}` of a phrase, so whatever could state one is refused here.
"""

import re
from collections import Counter
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from dreamenv.core.trajectory import Record

MAX_VALUE = 1_000_000
MAX_YEARS = 500

_CLAIM = re.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:twen|thir|for|fif)ty|(?:dozen|hundred|thousand"
    r"|million)s?|only|most|least|than|(?:old|young|new|earli|lat|tall|high|low|long|short|larg|small|bigg|great|deep"
    r"|heavi|fast)est)\b"
)


def _written(pattern: str, form: str) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > 160 or not re.fullmatch(pattern, text):
            raise ValueError(f"'{text[:60]}' should be {form}")
        return text

    return AfterValidator(check)


def _claims_nothing(text: str) -> str:
    if claim := _CLAIM.search(text.lower()):
        raise ValueError(f"'{claim[0]}' states an amount or a comparison, which the database may contradict")
    return text


Words = Annotated[str, _written(r"[a-z]+(?: [a-z]+){0,3}", "one to four words, of the letters a to z alone")]
Choice = Annotated[str, _written(r"[a-z]+(?:[ -][a-z]+){0,2}", "one to three words in lower case")]
NamePattern = Annotated[
    str, _written(r"(?:[A-Z][a-z]+ )?\{\}[a-z]*(?: [A-Z][a-z]+){0,2}", "capitalised words round one {}, as '{} Mill'")
]
Phrase = Annotated[
    str,
    _written(r"(?:[a-z'-]+ )+\{\}(?: [a-z'-]+)*", "lower-case words with one {} and no punctuation, as 'is {} tall'"),
    AfterValidator(_claims_nothing),
]
Aside = Annotated[
    str,
    _written(r"[A-Z][a-z ,'-]+\.", "one sentence with no names and no digits"),
    AfterValidator(_claims_nothing),
]


class Column(Record):
    """It has one of `range`, `years`, `choices`, `to` and `of`."""

    label: Words
    phrases: list[Phrase] = Field(min_length=1, max_length=6)
    """Each follows a row's name, and `{}` is the value with its unit."""
    range: tuple[int, int] | None = None
    unit: Words | None = None
    years: tuple[int, int] | None = None
    """How long after the row's previous date this one falls."""
    choices: list[Choice] = Field(default=[], max_length=20)
    to: Words | None = None
    """The noun of the earlier table that this links to."""
    of: list[Words] = Field(default=[], max_length=4)
    """The earlier columns that this adds up."""

    @property
    def is_amount(self) -> bool:
        return bool(self.range or self.of)

    def written(self, value: int | str) -> str:
        return f"{value:,} {self.unit or ''}".strip() if self.is_amount else str(value)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.range, self.years, self.choices, self.to, self.of))) != 1:
            raise ValueError("a column has exactly one of range, years, choices, to and of")
        if self.unit and not self.is_amount:
            raise ValueError("a unit goes with 'range' or 'of'")
        for span, floor, ceiling in ((self.range, 2, MAX_VALUE), (self.years, -MAX_YEARS, MAX_YEARS)):
            if span and not floor <= span[0] < span[1] <= ceiling:
                raise ValueError(f"{list(span)} should rise, from {floor} at least to {ceiling} at most")
        if len(set(self.choices)) == 1:
            raise ValueError("give two different choices or more")
        if self.label in ("id", "name") or "the" in self.label.split():
            raise ValueError("a label is not 'id' or 'name', and has no 'the' in it")
        return self


class Table(Record):
    noun: Words
    plural: Words
    names: list[NamePattern] = Field(default=[], max_length=12)
    """`{}` is an invented word. With no patterns the rows are people."""
    columns: list[Column] = Field(min_length=2, max_length=12)
    asides: list[Aside] = Field(default=[], max_length=12)
    """Colour for a row's page, which could be said of any row."""

    @property
    def links(self) -> list[Column]:
        return [column for column in self.columns if column.to]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _require_distinct("label", [self.noun, *(column.label for column in self.columns)])
        _require_distinct("phrase", [phrase for column in self.columns for phrase in column.phrases])
        if self.plural.startswith("sqlite"):
            raise ValueError("SQLite keeps that plural for itself")
        if len(self.links) == len(self.columns):
            raise ValueError("give a column that is not a link")
        for index, column in enumerate(self.columns):
            parts = {c.label for c in self.columns[:index] if c.range and c.unit == column.unit}
            if column.of and not (1 < len(set(column.of)) == len(column.of) and set(column.of) <= parts):
                raise ValueError(f"'{column.label}' should add up two or more earlier numbers that have its unit")
        years = [column.years for column in self.columns if column.years]
        if any(low < 0 for low, _ in years[0 if self.links else 1 :]):
            raise ValueError("only the first year of a table with no links may have negative 'years'")
        return self


class Spec(Record):
    subject: Annotated[str, _written(r"[a-z]+(?:[ -][a-z]+){0,5}", "a few words in lower case")]
    regions: list[NamePattern] = Field(min_length=1, max_length=12)
    """What the setting may be called. It follows 'the'."""
    era: Annotated[int, Field(ge=1500, le=3000)]
    tables: list[Table] = Field(min_length=3, max_length=8)

    def table(self, noun: str | None) -> Table:
        return next(table for table in self.tables if table.noun == noun)

    @property
    def columns(self) -> list[Column]:
        return [column for table in self.tables for column in table.columns]

    @model_validator(mode="after")
    def _is_connected(self) -> Self:
        _require_distinct("noun", [table.noun for table in self.tables])
        _require_distinct("plural", [table.plural for table in self.tables])
        for index, table in enumerate(self.tables):
            for link in table.links:
                if link.to not in [earlier.noun for earlier in self.tables[:index]]:
                    raise ValueError(f"'{link.label}' links to '{link.to}', which is not an earlier table's noun")
            if len(table.links) > 3:
                raise ValueError(f"the {table.plural} have more than three links")
        if not any(self.table(link.to).links for table in self.tables for link in table.links):
            raise ValueError("some table should link to one that has a link of its own")
        if not any(table.links and any(c.range for c in table.columns) for table in self.tables):
            raise ValueError("some table should have both a link and a column with a range")
        return self

    @model_validator(mode="after")
    def _gives_no_choice_away(self) -> Self:
        words = [self.subject, *self.regions]
        for table in self.tables:
            words += [table.noun, table.plural, *table.names, *table.asides]
            words += [text for column in table.columns for text in (column.label, *column.phrases)]
        prose = f" {re.sub(r'[^a-z|]+', ' ', ' | '.join(words).lower())} "
        for column in self.columns:
            for choice in column.choices:
                if f" {choice.replace('-', ' ')} " in prose:
                    raise ValueError(f"'{choice}' is a choice of '{column.label}', so no other text may say it")
        return self


def _require_distinct(what: str, texts: list[str]) -> None:
    text, count = Counter(texts).most_common(1)[0]
    if count > 1:
        raise ValueError(f"the {what} '{text}' is used {count} times")
