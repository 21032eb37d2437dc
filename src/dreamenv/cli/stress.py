"""`dreamenv stress`."""

import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from dreamenv.cli.agent_options import AgentOptions, with_right_flags
from dreamenv.cli.display import INCOMPLETE, progress, show, tell, warn_of_each
from dreamenv.cli.options import Json, StoreFile, WorldName, with_shared_options

if TYPE_CHECKING:
    from dreamenv.agents.stress import Failure, Report
    from dreamenv.domains import Domain

FAILED = 1
STEPS_SHOWN = 12


@with_shared_options
def stress(
    options: AgentOptions,
    world: WorldName,
    kind: Annotated[list[str] | None, Option(metavar="NAME", help="Add only this kind of fault. Repeatable.")] = None,
    depth: Annotated[int, Option(min=0, metavar="N", help="Faults added to one run. 0 tries only those declared.")] = 2,
    budget: Annotated[int, Option(min=1, metavar="N", help="Attempts in all.")] = 500,
    repeats: Annotated[int, Option(min=1, metavar="N", help="Runs that must agree before a failure is reduced.")] = 3,
    store: StoreFile = None,
    as_json: Json = False,
) -> None:
    """Find the faults that an agent fails under, and the smallest schedule for each failure.

    Exits with 0 if none is found, 1 if any is, 2 for bad input, and 3 if it cannot tell.
    """
    from dreamenv.agents.stress import stress
    from dreamenv.simulate.blocking import wait

    found: list[Failure] = []

    def keep(failures: "list[Failure]") -> None:
        found[:] = failures

    # What the agent prints is not a result.
    with options.load(world, store) as simulator:
        with redirect_stdout(sys.stderr):
            agent, judge = options.open_agent(), options.open_judge()
        try:
            with redirect_stdout(sys.stderr), progress("Trying the agent with no faults") as update:
                report = stress(
                    agent,
                    simulator,
                    tasks=options.task,
                    seeds=options.all_seeds,
                    kinds=kind,
                    depth=depth,
                    repeats=repeats,
                    budget=budget,
                    concurrency=options.concurrency,
                    judge=judge,
                    on_progress=lambda made, count: update(f"Attempts: {made} of at most {budget}. Failures: {count}"),
                    on_failures=keep,
                )
        except KeyboardInterrupt:
            for number, failure in enumerate(found, 1):
                _show(number, failure, simulator.domain)
            tell(f"Stopped. Failures so far: {len(found)}.")
            raise
        finally:
            wait(agent.aclose())
            if judge:
                wait(judge.aclose())
    if as_json:
        print(json.dumps(report.as_json()))
    else:
        for number, failure in enumerate(report.failures, 1):
            _show(number, failure, simulator.domain)
        show(_summary(report), bold=True)
    warn_of_each("attempts not scored", report.unscored, with_right_flags)
    if not report.passed:
        raise Exit(FAILED if report.failures else INCOMPLETE)


def _show(number: int, failure: "Failure", domain: "Domain") -> None:
    failure = failure.masked()
    size = len(failure.faults)
    under = f"{size} fault{'s' * (size > 1)}" if size else "no faults"
    mark = f" ({failure.status})" if failure.status != "no faults" else ""
    show(f"{number}. {failure.task} fails with {under}{mark}", "red", bold=True)
    turns = list(enumerate(failure.run.turns, 1))
    for at, turn in turns:
        if (fault := turn.observation.fault) or at <= STEPS_SHOWN:
            struck = f"  <- {fault.kind}" if fault and fault.pin else ""
            show(f"   {at}> {_short(domain.label(turn.action))}{struck}")
    if len(turns) > STEPS_SHOWN:
        show(f"   ({len(turns)} steps in all)")
    for reason in failure.reasons:
        show(f"   {reason}")
    others = f" Met {failure.count} times, on seeds {', '.join(map(str, failure.seeds))}." * (failure.count > 1)
    show(f"   Seed {failure.seed}. {failure.note}{others}\n")
    if size:
        show(failure.yaml)


def _short(label: str) -> str:
    line = " ".join(label.split())
    return line if len(line) <= 80 else f"{line[:77]}..."


def _summary(report: "Report") -> str:
    reached = report.depth_reached
    if report.unscored and sum(report.unscored.values()) == report.attempts:
        covered = "None could be scored."
    elif report.outage:
        covered = "It stopped early, since attempt after attempt could not be scored."
    elif report.failures and not any(failure.faults for failure in report.failures) and reached == report.depth:
        covered = "Faults were tried only where the agent passes without them."
    elif reached is None:
        covered = "The budget ran out before the declared faults were tried. Raise --budget."
    elif reached < report.depth:
        covered = f"The budget ran out among the schedules of size {reached + 1}. Raise --budget to try them all."
    else:
        covered = f"The search went to its full depth of {reached}."
    return f"Failures: {len(report.failures)}. Attempts: {report.attempts}. {covered}"
