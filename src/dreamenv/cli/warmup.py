"""`dreamenv warmup`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from dreamenv.cli.agent_options import KEY
from dreamenv.cli.display import INCOMPLETE, progress, show, tell, warn, warn_of_each
from dreamenv.cli.options import FirstSeed, Json, Seeds, with_shared_options
from dreamenv.cli.tables import show_table
from dreamenv.core.errors import DreamenvError, InputError

if TYPE_CHECKING:
    from dreamenv.agents.warmup import Report
    from dreamenv.agents.warmup.suite import Suite
    from dreamenv.core.protocols import Model
    from dreamenv.evaluate.statistics import Estimate

TASKS = 108


@dataclass(frozen=True)
class WarmupOptions:
    base_url: Annotated[str | None, Option(metavar="URL", help=f"The endpoint that serves both. [env: {KEY}]")] = None
    a_base_url: Annotated[str | None, Option(metavar="URL", help="A's own endpoint.")] = None
    b_base_url: Annotated[str | None, Option(metavar="URL", help="B's own endpoint.")] = None
    thinking: Annotated[
        Literal["on", "off", "default"], Option(case_sensitive=False, help="With default, the chat templates decide.")
    ] = "off"
    actions: Annotated[
        Literal["calls", "text", "guided"] | None,
        Option(case_sensitive=False, help="By default calls at endpoints, or else text. guided is for tiny models."),
    ] = None
    temperature: Annotated[float, Option(help="Of both.")] = 0.6
    max_tokens: Annotated[int | None, Option(help="Of a reply. By default 32768, fitted to the window.")] = None
    window: Annotated[int | None, Option(help="In tokens. By default, what each model reports.")] = None
    board: Annotated[int | None, Option(min=0, metavar="N", help=f"Tool-calling cases. By default {TASKS}.")] = None
    shell: Annotated[int | None, Option(min=0, metavar="N", help=f"Shell tasks. By default {TASKS}.")] = None
    world: Annotated[
        list[str] | None, Option("--world", metavar="WORLD", help="Your tasks, in the sandbox. Repeatable.")
    ] = None
    swe_bench: Annotated[Path | None, Option(metavar="FILE", help="Write predictions for these instances.")] = None
    repos: Annotated[Path | None, Option(metavar="DIR", help="Holds a clone of each instance's repository.")] = None
    max_steps: Annotated[int | None, Option(min=1, metavar="N", help="In place of each task's own limit.")] = None
    seed: FirstSeed = 0
    seeds: Seeds = 3
    jobs: Annotated[int, Option(min=1, max=1000, metavar="N", help="Attempts at once.")] = 16

    def open(self, name: str, url: str | None) -> "Model":
        from dreamenv.core.files import validate
        from dreamenv.models import EmbeddedModel, EndpointModel, Settings

        # Every field is set, so that none comes from a checkpoint's own defaults.
        given = {"temperature": self.temperature, "max_tokens": self.max_tokens, "window": self.window}
        settings = validate(
            Settings, {**dict.fromkeys(Settings.model_fields), "top_p": 1, "top_k": 0, **given}, "settings"
        )
        if not url:
            return EmbeddedModel(name, settings)
        return EndpointModel(name, url, os.environ.get(KEY), settings, concurrency=self.jobs)

    def suites(self) -> "list[Suite]":
        from dreamenv.agents.warmup.board import board
        from dreamenv.agents.warmup.shell import own_worlds, shell
        from dreamenv.agents.warmup.swebench import swe_bench
        from dreamenv.record.sandbox import require

        if bool(self.swe_bench) != bool(self.repos):
            raise InputError("--swe-bench and --repos go together: the instances, and the folder with their clones.")
        usual = 0 if self.world or self.swe_bench else TASKS
        sizes = ((make, usual if size is None else size) for make, size in ((board, self.board), (shell, self.shell)))
        suites = [make(size) for make, size in sizes if size]
        suites += [own_worlds(self.world)] if self.world else []
        suites += [swe_bench(self.swe_bench, self.repos)] if self.swe_bench and self.repos else []
        if not suites:
            raise InputError("There is nothing to attempt. Raise --board or --shell, or give --world or --swe-bench.")
        if any(suite.name != "board" for suite in suites):
            require("bwrap", "bubblewrap", os.environ.get("PATH"))
        return [self._limited(suite) for suite in suites] if self.max_steps else suites

    def _limited(self, suite: "Suite") -> "Suite":
        limit = {"max_steps": self.max_steps}
        return replace(suite, problems=[replace(one, task=one.task.model_copy(update=limit)) for one in suite.problems])


@with_shared_options
def warmup(
    options: WarmupOptions,
    a: Annotated[str, Argument(metavar="A", help="A Hugging Face id, a folder, pocket, or an endpoint's model.")],
    b: Annotated[str, Argument(metavar="B", help="Another, such as A after world-model training.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Run again with it to resume.")] = Path(
        "warmup"
    ),
    as_json: Json = False,
) -> None:
    """Compare two checkpoints as agents, on a tool-calling board and on real tasks in the sandbox.

    Exits with 0 when all are scored, 1 if an outage stopped the run, 2 for bad input, and 3 if some are left unscored.
    """
    import asyncio

    from dreamenv.agents.warmup import Terms, async_warmup

    urls = options.a_base_url or options.base_url, options.b_base_url or options.base_url
    terms = Terms(thinking=options.thinking, actions=options.actions or ("calls" if all(urls) else "text"))
    if options.swe_bench and options.swe_bench.resolve().parent == output.resolve():
        raise InputError(f"{options.swe_bench}: is in the output folder, where it could be overwritten. Move it.")
    try:
        with progress("Making the tasks") as update:
            models = options.open(a, urls[0]), options.open(b, urls[1])
            seeds = range(options.seed, options.seed + options.seeds)
            report = asyncio.run(async_warmup(*models, options.suites(), output, terms, seeds, options.jobs, update))
    except DreamenvError as error:
        error.args = (_with_right_flags(str(error)),)
        raise
    if as_json:
        print(report.model_dump_json())
    else:
        show(f"A: {a}\nB: {b}\nThinking: {terms.thinking}. Actions: {terms.actions}. Seeds: {options.seeds}.")
        _show(report)
    for warning in report.warnings:
        warn(warning)
    warn_of_each("attempts not scored, and left out for both", report.unscored, _with_right_flags)
    if report.unscored:
        tell("Run the same command to try those again.")
        raise Exit(INCOMPLETE)


def _with_right_flags(advice: str) -> str:
    advice = advice.replace("--model NAME --base-url", "--base-url")
    return re.sub(r"--model\b", "A or B", advice).replace("DREAMENV_API_KEY", KEY)


def _show(report: "Report") -> None:
    for name, table in report.suites.items():
        rows = [[f"{name}: {table.tasks} tasks", "A", "B", "B - A", "p"]]
        for metric, row in table.rows.items():
            scale, form = (1, ".2f") if metric == "steps" else (100, ".1f")
            label = "steps" if metric == "steps" else f"{'  ' * (metric in ('easy', 'medium', 'hard'))}{metric}, %"
            cells = _cell(row.a, scale, form), _cell(row.b, scale, form), _cell(row.difference, scale, f"+{form}")
            rows.append([label, *cells, "<0.001" if row.p < 0.001 else f"{row.p:.3f}"])
        show()
        show_table(rows)
        if report.terms.actions == "guided":
            counts = (f"{side} {replies['begun']} of {replies['all']}" for side, replies in table.replies.items())
            show(f"Replies begun for the model: {', '.join(counts)}.")
        show(table.verdict, bold=True)
    if report.suites:
        show("\nIntervals are 95%. They and the paired tests take a task's seeds together.")
    for path in report.predictions:
        show(f"Predictions: {path}")


def _cell(estimate: "Estimate", scale: int, form: str) -> str:
    mean = f"{scale * estimate.mean:{form}}"
    if estimate.low is None or estimate.high is None:
        return mean
    return f"{mean} ({scale * estimate.low:{form}} to {scale * estimate.high:{form}})"
