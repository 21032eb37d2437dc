"""A run: each row goes through the stages as soon as there is room, and the files are written at the end."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from itertools import count, takewhile, zip_longest
from pathlib import Path

from dreamenv.core.concurrency import run_workers
from dreamenv.core.errors import InputError
from dreamenv.core.files import json_or_none, open_text, replacing_together, writing
from dreamenv.evaluate.bench.journal import Journal, open_journal
from dreamenv.evaluate.bench.results import JUDGED, PREDICTIONS, Fields, Result, updated
from dreamenv.evaluate.bench.rows import Row
from dreamenv.evaluate.bench.stages import Inferring, Judging
from dreamenv.evaluate.bench.worklist import Worklist


def run_stages(
    work: Worklist,
    folder: Path,
    inferring: Inferring | None,
    judging: Judging | None,
    on_row: Callable[[Fields], None] = lambda fields: None,
    tell: Callable[[str], None] = lambda news: None,
) -> list[Path]:
    """Write predictions.jsonl, judged.jsonl or both. Every row is in them, with a note if it went unanswered."""
    stages = {name: stage for name, stage in ((PREDICTIONS, inferring), (JUDGED, judging)) if stage}
    for path in (folder / name for name in {*stages, JUDGED}):
        if path.exists() and any(map(path.samefile, work.files)):
            raise InputError(f"{path}: is also the input. Give --output-dir another folder.")
    if judging:
        for domain in work.domains:
            judging.judge.prompts.system(domain)  # a missing prompt is reported before anything is paid for
    with open_journal(folder) as journal:
        asyncio.run(_work_through(work, journal, inferring, judging, on_row))
        # A server that never answered, say at a mistyped address, leaves the files as they were.
        names = list(takewhile(lambda name: stages[name].counts["unanswered"] < len(work), stages))
        with replacing_together() as opened:
            for name in names:
                opened(folder / name).writelines(work.lines(name))
                opened(folder / name).flush()  # nothing is moved aside until there has been room for all
            if names == [PREDICTIONS] and _differs(folder / JUDGED, work.lines(PREDICTIONS)):
                _set_aside(folder / JUDGED, "it judges other predictions", tell)
            for name in names:
                if _is_foreign(folder / name, "infer" if name == PREDICTIONS else "judge"):
                    _set_aside(folder / name, "another tool wrote it", tell)
    return [folder / name for name in names]


async def _work_through(
    work: Worklist,
    journal: Journal,
    inferring: Inferring | None,
    judging: Judging | None,
    on_row: Callable[[Fields], None],
) -> None:
    async def worker() -> None:
        for position, fields in pending:
            row = Row.model_validate(fields)
            copy = work.copy_number(row.key)
            if inferring:
                fields = updated(fields, await inferring.answer(row, copy, journal))
                work.finish(PREDICTIONS, position, fields)
            if judging:
                fields = updated(fields, await judging.answer(row, copy, Result.model_validate(fields), journal))
                work.finish(JUDGED, position, fields)
            on_row(fields)
            await asyncio.sleep(0)  # rows from the journal never wait, and would hold up Ctrl-C

    stages, pending = [stage for stage in (inferring, judging) if stage], iter(work)
    try:
        # One more than there are slots, so that the next row is ready when a slot comes free.
        await run_workers(worker, min(sum(stage.concurrency for stage in stages) + 1, len(work)))
    finally:
        for stage in stages:
            await stage.model.aclose()


def _objects(lines: Iterable[str]) -> Iterator[Fields]:
    for line in lines:
        if line.strip():
            yield fields if isinstance(fields := json_or_none(line), dict) else {}


def _differs(judged: Path, predictions: Iterable[str]) -> bool:
    if not judged.is_file():
        return False
    with open_text(judged) as file:
        pairs = zip_longest(_objects(file), _objects(predictions), fillvalue=Fields())
        return any(old.get(name) != new.get(name) for old, new in pairs for name in ("gen", "prompt", "system_str"))


def _is_foreign(path: Path, stage: str) -> bool:
    """The journal can give back any file of our own, but not upstream's."""
    if not path.is_file():
        return False
    with open_text(path) as file:
        notes = next(_objects(file), {}).get("dreamenv")
    return not (isinstance(notes, dict) and stage in notes)


def _set_aside(path: Path, why: str, tell: Callable[[str], None]) -> None:
    aside = next(other for number in count(1) if not (other := path.with_suffix(f".old{number}.jsonl")).exists())
    with writing(aside):
        path.rename(aside)
    tell(f"Moved {path} to {aside.name}, since {why}.")
