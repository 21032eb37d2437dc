"""A stage's data as tokens on disk. It is made once, so that every process and every resumed run sees the same."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from dreamenv.core.errors import InputError
from dreamenv.core.files import replacing, write_text
from dreamenv.simulate.blocking import wait
from dreamenv.train.packs import Sample, pack
from dreamenv.train.recipe import Cpt, Recorded, Sft
from dreamenv.train.samples import Question, Sampler
from dreamenv.train.student import Student
from dreamenv.train.teacher import Teacher

ROWS, COUNTS = "rows.jsonl", "counts.json"
LESSONS_AT_ONCE = 64


def prepare(student: Student, stage: Recorded, work: Path, tell: Callable[[str], None]) -> None:
    sampler = Sampler(student)
    write_rows(_rows(sampler, stage, work), sampler.turns, sampler.left_out, work, tell)


def write_rows(
    rows: Iterator[tuple[int, dict[str, Any]]],
    turns: Counter[str],
    left_out: Counter[str],
    folder: Path,
    report: Callable[[str], None],
) -> None:
    """Each row comes with its size, and the counters grow as they are read. Rows written earlier are kept."""
    if (folder / COUNTS).exists():
        return
    sizes = []
    with replacing(folder / ROWS) as file:
        for size, row in rows:
            file.write(json.dumps(row) + "\n")
            sizes.append(size)
            report(f"Preparing: {turns.total():,} turns")
        if not sizes:
            reasons = ", ".join(f"{reason}: {count}" for reason, count in left_out.items())
            raise InputError(f"There is no turn to train on. Left out were {reasons or 'turns that are no target'}.")
    counts = {"turns": turns, "left_out": left_out, "tokens": sum(sizes), "sizes": sizes}
    write_text(folder / COUNTS, [json.dumps(counts)])


def counts_in(folder: Path) -> dict[str, Any]:
    return {key: value for key, value in json.loads((folder / COUNTS).read_text()).items() if key != "sizes"}


def summary(counts: dict[str, Any]) -> str:
    """Of a stage's rows, or of the attempts that an agent made in it."""
    if "attempts" not in counts:
        return f"{sum(counts['turns'].values()):,} turns, {counts['tokens']:,} tokens an epoch"
    sources = ", ".join(f"{source} {count:,}" for source, count in counts["steps"].most_common())
    return f"{counts['attempts']:,} attempts, of which {counts['successes']:,} succeeded. Steps: {sources or 'none'}"


def _rows(sampler: Sampler, stage: Recorded, folder: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    student = sampler.student
    take = partial(sampler.whole, stage) if isinstance(stage, Cpt) else sampler.one
    take = partial(sampler.hard, stage) if isinstance(stage, Sft) else take
    trajectories = (questions for data in stage.data for questions in sampler.trajectories(data, take))
    groups: Iterable[Iterable[Sample]] = ([question.sample for question in questions] for questions in trajectories)
    if not isinstance(stage, Cpt | Sft):
        for question in (question for questions in trajectories for question in questions):
            yield len(question.sample.prompt), {"prompt": question.sample.prompt, "case": asdict(question.case)}
        return
    if isinstance(stage, Sft) and stage.teacher:
        groups = ([sample] for sample in _taught(sampler, stage, (q for qs in trajectories for q in qs), folder))
    documents = (
        [part] for path in (stage.documents if isinstance(stage, Cpt) else ()) for part in sampler.document(path)
    )
    for source in (groups, documents):
        for samples in source:
            ordered = sorted(samples, key=lambda sample: sample.prompt)  # so that like beginnings are neighbours
            for packed in pack(ordered, student.window, student.branching):
                yield len(packed.tokens), vars(packed)


def _taught(sampler: Sampler, stage: Sft, questions: Iterator[Question], folder: Path) -> Iterator[Sample]:
    teacher = Teacher(stage, folder.parent.parent / "teacher.db")
    try:
        while batch := list(islice(questions, LESSONS_AT_ONCE)):
            for question, lesson in zip(batch, wait(teacher.lessons([q.case for q in batch])), strict=True):
                sample = lesson and sampler.tagged(question.sample.prompt, lesson.reasoning, lesson.text)
                if sample and len(sample.prompt) + len(sample.answer) <= sampler.student.window:
                    yield sample
                else:
                    sampler.turns[question.case.domain] -= 1
                    sampler.left_out["longer than the window" if sample else "no good prediction by the teacher"] += 1
    finally:
        wait(teacher.aclose())


class Rows:
    """The prepared rows, read one at a time."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ROWS
        self.counts = json.loads((folder / COUNTS).read_text())
        self._offsets = [0]
        with self._path.open("rb") as file:
            for line in file:
                self._offsets.append(self._offsets[-1] + len(line))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> Any:
        with self._path.open("rb") as file:
            file.seek(self._offsets[index])
            return json.loads(file.readline())
