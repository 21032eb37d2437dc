"""What the stages add to a row, in upstream's fields. Whatever those cannot say goes under `dreamenv`."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue

from dreamenv.core.errors import BadReply
from dreamenv.core.protocols import Reply
from dreamenv.core.trajectory import Record, Usage, Version, digest
from dreamenv.core.wire import CLOSE, END_THINK, OPEN, THINK, read_reply
from dreamenv.evaluate.bench.rows import unmarked
from dreamenv.evaluate.judge import DIMENSIONS, Verdict

PREDICTIONS, JUDGED = "predictions.jsonl", "judged.jsonl"
NO_GENERATION, NO_VERDICT = "No model generation", "Judge scoring failed"
UNKNOWN = "not recorded"

Fields = dict[str, Any]
"""A line of a file, as it is read and written."""

_JUDGES_FIELDS = {
    *DIMENSIONS,
    *("total_score", "failed", "error_message", "strengths", "weaknesses", "extracted_output", "judge_raw_output"),
}


class Note(Record):
    """How one stage's result came about."""

    settings: dict[str, JsonValue]
    usage: Usage = Usage()
    narrowed: bool = False
    failure: str = ""
    """Why the reply is of no use."""
    outage: str = ""
    """Why there is no reply. The row is asked again on the next run."""
    of: str = ""
    """A digest of the reply. Upstream's script may replace the reply and leave this note behind."""


class Notes(Record):
    version: Version = 1
    infer: Note | None = None
    judge: Note | None = None


class Result(BaseModel):
    """A row's results, whichever tool wrote them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    task: str = "mcp"
    gen: str | None = None
    failed: float | None = None
    """Absent until the row has been through the judge's stage."""
    error_message: str | None = None
    judge_raw_output: str | None = None
    total_score: float | None = None
    format: float | None = None
    factuality: float | None = None
    consistency: float | None = None
    realism: float | None = None
    quality: float | None = None
    dreamenv: Notes = Notes()

    @property
    def inferring(self) -> Note | None:
        note = self.dreamenv.infer
        return note if note and note.of == digest(self.gen) else None

    @property
    def judging(self) -> Note | None:
        note = self.dreamenv.judge
        return note if note and note.of == digest(self.judge_raw_output or "") else None

    @property
    def settings(self) -> dict[str, JsonValue]:
        """The model, the judge, the prompts and their settings."""
        settings: dict[str, JsonValue] = dict(note.settings) if (note := self.inferring) else {"model": UNKNOWN}
        if self.failed is not None:
            settings |= note.settings if (note := self.judging) else {"judge": UNKNOWN, "prompts": UNKNOWN}
        return settings

    @property
    def unanswered(self) -> bool:
        return bool((note := self.inferring) and note.outage)

    @property
    def prediction(self) -> str | None:
        """None for a failed generation, or an unanswered row."""
        return None if (note := self.inferring) and note.failure else prediction_in(self.gen or "")

    @property
    def grades(self) -> dict[str, float] | None:
        """None unless the verdict is whole and in range."""
        grades = {name: getattr(self, name) or 0 for name in DIMENSIONS}
        return grades if self.failed == 0 and all(1 <= grade <= 5 for grade in grades.values()) else None


def prediction_in(gen: str) -> str | None:
    """As in the simulator, except that a reply without its tags is graded as it stands, as upstream does."""
    try:
        return read_reply(Reply(gen))[0]
    except BadReply:
        if gen.lstrip().startswith(THINK) and END_THINK not in gen:
            return None
    answer = gen.rpartition(END_THINK)[2].rpartition(OPEN)[2].partition(CLOSE)[0]
    return unmarked(answer.strip("\n")) if answer.strip() else None


def generation_fields(gen: str, note: Note) -> Fields:
    return {"gen": gen, "dreamenv": {"infer": _dump(note, gen)}}


def verdict_fields(verdict: Verdict | None, prediction: str | None, note: Note) -> Fields:
    fields: Fields
    if prediction is None:
        fields = {"failed": 1.0, "error_message": NO_GENERATION}
    elif verdict is None:
        fields = {"total_score": 0, "failed": 1.0, "error_message": NO_VERDICT, "extracted_output": prediction}
    else:
        fields = {
            "total_score": fmean(verdict.grades.values()),
            **verdict.grades,
            "failed": 0.0,
            "strengths": verdict.strengths,
            "weaknesses": verdict.weaknesses,
            "extracted_output": prediction,
            "judge_raw_output": verdict.text,
        }
    return {**fields, "dreamenv": {"judge": _dump(note, fields.get("judge_raw_output", ""))}}


def _dump(note: Note, reply: str) -> Fields:
    return {**note.model_dump(exclude_defaults=True), "of": digest(reply)}


def updated(row: Mapping[str, Any], fields: Fields) -> Fields:
    """The row with a stage's fields. An earlier verdict goes, since either stage makes it stale."""
    kept = {name: value for name, value in row.items() if name not in _JUDGES_FIELDS}
    notes = {name: note for name, note in row.get("dreamenv", {}).items() if name != "judge"}
    return {**kept, **fields, "dreamenv": {"version": 1, **notes, **fields["dreamenv"]}}
