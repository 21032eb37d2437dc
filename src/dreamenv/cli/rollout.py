"""`dreamenv rollout`."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from dreamenv.cli.agent_options import AgentOptions, with_right_flags
from dreamenv.cli.bench_options import SLOTS
from dreamenv.cli.display import INCOMPLETE, progress, show, tell, warn_of_each
from dreamenv.cli.options import Json, Ray, Worlds, with_shared_options
from dreamenv.cli.tables import interval, show_table
from dreamenv.core.errors import SimulatorError

if TYPE_CHECKING:
    from dreamenv.agents.rollout import Summary

BATCH = 16


@dataclass(frozen=True)
class RolloutOptions(AgentOptions):
    jobs: Annotated[
        int | None,
        Option(
            min=1,
            max=1000,
            metavar="N",
            help=f"Attempts at once. By default 1 for a function, {BATCH} for a model, and {SLOTS} at an endpoint.",
        ),
    ] = None

    @property
    def concurrency(self) -> int:
        return self.jobs or (SLOTS if self.agent_base_url else BATCH if self.agent_model else 1)


@with_shared_options
def rollout(
    options: RolloutOptions,
    worlds: Worlds,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Trajectories. Run again with it to resume.")
    ] = Path("rollouts.jsonl"),
    group: Annotated[int, Option(min=1, metavar="N", help="Attempts at each task and seed, in the same world.")] = 1,
    store: Annotated[
        Path | None, Option(metavar="FILE", help="The world model's answers. By default, the output's name + .store.")
    ] = None,
    ray: Ray = None,
    as_json: Json = False,
) -> None:
    """Run an agent on the tasks of many worlds, and write the scored trajectories.

    Exits with 0 when all are scored, 1 if an outage stopped the run, 2 for bad input, and 3 if some are left unscored.
    """
    import asyncio

    from dreamenv.agents.rollout import Outage, async_rollout
    from dreamenv.agents.rollout.named import NamedAgent
    from dreamenv.models import EndpointModel

    # What the agent prints is not a result.
    with redirect_stdout(sys.stderr), progress("Checking the worlds") as update:
        model = options.open()
        if isinstance(model, EndpointModel):
            model.concurrency = options.concurrency
        work = async_rollout(
            options.open_agent(NamedAgent),
            worlds,
            output,
            model=model,
            tasks=options.task,
            seeds=options.all_seeds,
            group=group,
            jobs=options.concurrency,
            store=store,
            judge=options.open_judge(),
            ray=ray,
            on_progress=update,
        )
        try:
            summary = asyncio.run(work)
        except Outage as outage:
            raise SimulatorError(with_right_flags(str(outage))) from None
    if as_json:
        print(summary.model_dump_json())
    else:
        _show(summary, output)
    warn_of_each("attempts in which the agent crashed, and scored 0", summary.crashes)
    warn_of_each("attempts not scored", summary.unscored, with_right_flags)
    if summary.unscored:
        tell("Run the same command to try those again.")
        raise Exit(INCOMPLETE)


def _show(summary: "Summary", output: Path) -> None:
    if summary.success and summary.reward:
        scores = {"Success": summary.success, "Reward": summary.reward}
        rows = [[name, f"{100 * score.mean:.1f}", interval(score)] for name, score in scores.items()]
        show_table([["", "of 100", "95% interval"], *rows])
        show()
    if summary.groups < summary.scored:
        show(f"Groups: {summary.groups}. With rewards that differ: {summary.mixed_groups}.")
    sources = "".join(f" {source.capitalize()}: {count}." for source, count in summary.steps.items())
    show(f"Steps: {sum(summary.steps.values())}.{sources}")
    show(f"Attempts scored: {summary.scored} of {summary.planned}. Cut off: {summary.cut_off}.")
    show(f"Added to {output}: {summary.added}.")
