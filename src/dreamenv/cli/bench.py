"""`dreamenv bench`."""

import json
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dreamenv.cli import bench_display as display
from dreamenv.cli import bench_options as flags
from dreamenv.cli.bench_make import make
from dreamenv.cli.display import progress, show, tell, working
from dreamenv.cli.judge_options import JudgeKey, JudgeModel, JudgeUrl, open_judge
from dreamenv.cli.options import Json, with_shared_options
from dreamenv.cli.outputs import Html
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.evaluate.bench.stages import Inferring, Judging, Stage
    from dreamenv.evaluate.bench.worklist import Worklist

app = typer.Typer(help="Measure a world model on AgentWorldBench.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
@with_shared_options
def run(
    options: flags.InferOptions,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_api_key: JudgeKey = None,
    judge_temperature: Annotated[float | None, Option(help="By default 0.6.")] = None,
    judge_max_tokens: Annotated[int | None, Option(help="By default 32768.")] = None,
    prompts: flags.Prompts = None,
    max_retries: flags.MaxRetries = 3,
    as_json: Json = False,
    html: Html = None,
) -> None:
    """Infer, judge and score at once. With no judge, score with the free metrics alone."""
    inferring, judging = options.stage(), None
    if judge_model or judge_base_url or prompts:
        sampling = {"temperature": judge_temperature, "max_tokens": judge_max_tokens}
        model = open_judge(judge_model, judge_base_url, judge_api_key, options.jobs, **sampling)
        judging = flags.judging_stage(model, prompts, max_retries)
    _run_and_score(options.rows(), options.output_dir, inferring, judging, as_json, html)


@app.command()
@with_shared_options
def infer(options: flags.InferOptions) -> None:
    """Have the model predict each row, and write predictions.jsonl."""
    stage = options.stage()
    display.require_answers(_run(options.rows(), options.output_dir, stage, None))


@app.command()
def judge(
    predictions: flags.Predictions,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    judge_api_key: JudgeKey = None,
    temperature: Annotated[float | None, Option("--temperature", "--judge-temperature", help="By default 0.6.")] = None,
    max_tokens: Annotated[int | None, Option("--max-tokens", "--judge-max-tokens", help="By default 32768.")] = None,
    prompts: flags.Prompts = None,
    max_retries: flags.MaxRetries = 3,
    output_dir: Annotated[
        Path | None,
        Option(
            "--output-dir", "--output", "-o", metavar="DIR", help="By default the run's folder if given, or results."
        ),
    ] = None,
    domains: flags.Domains = None,
    ids: flags.Ids = None,
    limit: flags.Limit = None,
    jobs: flags.Jobs = flags.SLOTS,
    as_json: Json = False,
    html: Html = None,
) -> None:
    """Have a judge grade each prediction, write judged.jsonl, and score it."""
    from dreamenv.evaluate.bench.results import PREDICTIONS
    from dreamenv.evaluate.bench.worklist import Worklist

    model = open_judge(judge_model, judge_base_url, judge_api_key, jobs, temperature=temperature, max_tokens=max_tokens)
    stage = flags.judging_stage(model, prompts, max_retries)
    with working("Reading the rows"):
        source = predictions / PREDICTIONS if predictions.is_dir() else predictions
        work = Worklist(source, flags.selection(domains, ids, limit), predicted=True)
    folder = output_dir or (predictions if predictions.is_dir() else flags.RESULTS)
    _run_and_score(work, folder, None, stage, as_json, html)


@app.command()
def score(
    predictions: flags.Predictions,
    domains: flags.Domains = None,
    ids: flags.Ids = None,
    limit: flags.Limit = None,
    as_json: Json = False,
    html: Html = None,
) -> None:
    """Score judged.jsonl, or predictions.jsonl with the free metrics alone."""
    from dreamenv.evaluate.bench.scores import results_file, score_file

    path = results_file(predictions)
    _protect(html, [path], path.parent)
    with working(f"Scoring {path}"):
        board = score_file(path, flags.selection(domains, ids, limit))
        board.summary.breakdown()
    display.show_scores(board, as_json, html)


@app.command()
def agree(
    a: Annotated[Path, Argument(metavar="A", help="A judged.jsonl, or its folder.")],
    b: Annotated[Path, Argument(metavar="B", help="The same predictions, under another judge or other prompts.")],
    as_json: Json = False,
) -> None:
    """Say how far two judges agree on the same predictions."""
    from dreamenv.evaluate.bench.agreement import agreement
    from dreamenv.evaluate.bench.scores import read_settings

    with working("Pairing the verdicts"):
        found, settings = agreement(a, b), {"a": read_settings(a), "b": read_settings(b)}
    if as_json:
        print(json.dumps({**found.model_dump(), "settings": settings}))
        return
    display.show_agreement(found)
    for side, used in settings.items():
        show(f"{side.upper()}: judge {used['judge']}, prompts {used['prompts']}.")


app.command()(make)


def _run(
    work: "Worklist",
    folder: Path,
    inferring: "Inferring | None",
    judging: "Judging | None",
    on_row: Callable[[dict[str, Any]], None] = lambda fields: None,
) -> dict[str, "Stage"]:
    from dreamenv.evaluate.bench.run import run_stages

    def finished(fields: dict[str, Any]) -> None:
        on_row(fields)
        update(display.progress_line(stages, len(work)))

    stages: dict[str, Stage] = {role: stage for role, stage in (("Model", inferring), ("Judge", judging)) if stage}
    try:
        with closing(work), progress(f"Starting on {len(work):,} rows") as update:
            written = run_stages(work, folder, inferring, judging, finished, tell)
    except KeyboardInterrupt:
        tell("Stopped. The answers so far are kept: run the same command to go on.")
        raise
    for role, stage in stages.items():
        display.tell_cost(role, stage)
    if written:
        tell(f"Wrote {' and '.join(map(str, written))}.")
    return stages


def _run_and_score(
    work: "Worklist",
    folder: Path,
    inferring: "Inferring | None",
    judging: "Judging | None",
    as_json: bool,
    html: Path | None,
) -> None:
    from dreamenv.evaluate.bench.rows import Row
    from dreamenv.evaluate.bench.scores import Scoreboard

    _protect(html, work.files, folder)
    with working("Indexing the rows for the baselines"):
        board = Scoreboard(Row.model_validate(fields) for _, fields in work)
    # Scores from part of a run would be taken for the whole. `bench score` shows them to whoever wants them.
    display.require_answers(_run(work, folder, inferring, judging, board.add))
    display.show_scores(board, as_json, html)


def _protect(html: Path | None, inputs: Iterable[Path], folder: Path) -> None:
    from dreamenv.evaluate.bench.journal import JOURNAL
    from dreamenv.evaluate.bench.results import JUDGED, PREDICTIONS

    kept = (*inputs, *(folder / name for name in (PREDICTIONS, JUDGED, JOURNAL)))
    if html and html.resolve() in {path.resolve() for path in kept}:
        raise InputError(f"{html}: is one of the run's own files. Give --html another name.")
