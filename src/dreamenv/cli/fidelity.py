"""`dreamenv fidelity`."""

import json
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dreamenv.cli.display import progress, show, tell, working
from dreamenv.cli.live import Live
from dreamenv.cli.options import Json, ModelOptions, StoreFile, with_shared_options
from dreamenv.cli.outputs import Force, Html, require_new
from dreamenv.cli.server_options import Allow, AllowWrites, Copy, Env, Headers, Timeout, Url
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.evaluate.fidelity import Fidelity, Findings
    from dreamenv.evaluate.results import Mode

TITLES = {"stepwise": "Step by step, on the true history", "free": "Free-running, on its own answers"}


@with_shared_options
def fidelity(
    options: ModelOptions,
    given: Annotated[
        list[str], Argument(metavar="WORLD TRACES...", help="A world, then recordings: whatever `import` takes.")
    ],
    own_starts: Annotated[
        bool, Option("--own-starts", help="Take no WORLD: measure each recording in the world that it began in.")
    ] = False,
    stepwise: Annotated[
        bool | None, Option("--stepwise/--free", help="Only on the true history, or only on its own. By default both.")
    ] = None,
    model_alone: Annotated[
        bool, Option("--model-alone", help="Ask the model at every step. Its prompt still holds what is known.")
    ] = False,
    trajectories: Annotated[int | None, Option(min=1, metavar="N", help="The first N of each domain.")] = None,
    turns: Annotated[int | None, Option(min=1, metavar="N", help="The first N of each trajectory.")] = None,
    targets_only: Annotated[bool, Option("--targets-only", help="Skip the turns that training skips.")] = False,
    replay: Annotated[
        list[Path] | None, Option(metavar="TRACES", help="What the replay baseline draws on. Repeatable.")
    ] = None,
    live: Annotated[bool, Option("--live", help="Take the actions for real, and measure against that.")] = False,
    script: Annotated[
        Path | None, Option(metavar="ACTIONS.jsonl", help="With --live: take these actions, instead of TRACES.")
    ] = None,
    server: Annotated[str | None, Option(metavar="'COMMAND'", help="With --live: starts the MCP server.")] = None,
    url: Url = None,
    headers: Headers = None,
    env: Env = None,
    allow: Allow = None,
    allow_writes: AllowWrites = False,
    copy: Copy = None,
    timeout: Timeout = 60,
    seed: Annotated[int, Option(help="Of the model's sampling.")] = 0,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Trajectories at once. By default 64, or 16 if embedded.")
    ] = None,
    store: StoreFile = None,
    as_json: Json = False,
    html: Html = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Save each step, for `compare`.")] = (
        None
    ),
    force: Force = False,
) -> None:
    """Measure a simulator against recordings, or against the live environment."""
    import asyncio

    from dreamenv.cli.stepping import read_actions
    from dreamenv.core.trajectory import Observation, Trajectory, Turn
    from dreamenv.evaluate.fidelity import Fidelity, Plan
    from dreamenv.record.logs import Importer
    from dreamenv.simulate.simulator import load
    from dreamenv.simulate.store import Store

    real = Live(server, url, headers, env, allow, allow_writes, copy, timeout)
    traces = [Path(name) for name in given[0 if own_starts else 1 :]]
    if not live and (script or real != Live(timeout=timeout)):
        raise InputError("--script and the MCP server's options take actions for real, so they need --live.")
    if bool(traces) == bool(script) or (not own_starts and given[0].lower().endswith(".jsonl")):
        raise InputError("Give WORLD TRACES..., or --own-starts TRACES..., or WORLD --live --script ACTIONS.jsonl.")
    model = options.open()
    simulator = None if own_starts else load(given[0], model)
    inputs = [*traces, *(replay or ()), *([script] if script else ())]
    inputs += simulator.files if simulator else ()
    # So that a run which is stopped can go on without paying for its answers again.
    unfinished = Path(f"{output}.unfinished") if output and not store else None
    _protect(inputs, store or unfinished, [path for path in (output, html) if path], force)

    plan = Plan(
        modes=("stepwise", "free") if stepwise is None else ("stepwise",) if stepwise else ("free",),
        model_alone=model_alone,
        trajectories=trajectories,
        turns=turns,
        targets_only=targets_only,
        seed=seed,
    )
    domain = simulator.domain if simulator else None
    runs = Importer(domain, tell).read(traces)
    if script and domain:
        unanswered = [Turn(action=a, observation=Observation(text="")) for _, a in read_actions(script, domain)]
        runs = iter([Trajectory(domain=domain.name, turns=unanswered)])
    replayed = Importer(domain, tell).read(replay) if replay else None

    async def measure(check: Fidelity) -> "dict[Mode, Findings]":
        try:
            if live:
                await real.take_actions(check)
            return await _run(check, jobs, output)
        finally:
            await model.aclose()

    with closing(Store(store or unfinished, write_ahead=bool(unfinished))) as kept:
        with working("Reading the recordings"):
            check = Fidelity(simulator or model, runs, plan, replay=replayed, store=kept, warn=tell)
        findings = asyncio.run(measure(check))
    _present(check, findings, as_json, html)
    if unfinished:
        unfinished.unlink(missing_ok=True)


def _protect(inputs: list[Path], store: Path | None, outputs: list[Path], force: bool) -> None:
    from dreamenv.core.files import require_file
    from dreamenv.record.logs import protect_inputs

    written = [*outputs, *([store] if store else ())]
    if len({path.resolve() for path in written}) < len(written):
        raise InputError("-o, --html and --store each need a file of their own.")
    for path in written:
        protect_inputs(path, inputs)
        require_file(path)
    for path in outputs:
        require_new(path, force)


async def _run(check: "Fidelity", jobs: int | None, output: Path | None) -> "dict[Mode, Findings]":
    from dreamenv.evaluate.outcome import Outcome
    from dreamenv.evaluate.results import writing_results

    done, total = 0, check.total
    with ExitStack() as stack:
        save = stack.enter_context(writing_results(output, check.settings)) if output else None
        update = stack.enter_context(progress(f"Measured 0 of {total:,} steps"))

        def note(mode: "Mode", outcome: Outcome) -> None:
            nonlocal done
            done += 1
            update(f"Measured {done:,} of {total:,} steps")
            if save:
                save(mode, outcome)

        return await check.run(note, jobs)


def _present(check: "Fidelity", findings: "dict[Mode, Findings]", as_json: bool, html: Path | None) -> None:
    from dreamenv.cli.tables import show_summary
    from dreamenv.evaluate.report import write_report

    with working("Working out the intervals"):
        results = {mode: found.to_json() for mode, found in findings.items()}
    streaks = {mode: _streaks(found) for mode, found in findings.items()}
    if as_json:
        print(json.dumps({"version": 1, "settings": check.settings, **results}, indent=2))
    else:
        for number, (mode, found) in enumerate(findings.items()):
            show("\n" * bool(number) + TITLES[mode], bold=True)
            show_summary(found.summary)
            show(f"Steps until the first divergence: {streaks[mode]}")
    if html:
        mode, found = next(iter(findings.items()))
        facts = {f"steps until the first divergence, {mode}": text for mode, text in streaks.items()}
        write_report(html, f"Fidelity. {TITLES[mode]}", {**facts, **check.settings}, found.summary)
        tell(f"Wrote {html}.")


def _streaks(found: "Findings") -> str:
    divergence = found.streaks.divergence()
    assert divergence  # a run measures at least one step
    steps = divergence.steps
    interval = "" if steps.low is None else f" ({steps.low:.1f}-{steps.high:.1f})"
    blame = ", ".join(f"{source} {count}" for source, count in divergence.sources.items())
    return (
        f"mean {steps.mean:.1f}{interval}, median {divergence.median:g}."
        f" Never diverged: {divergence.never} of {divergence.trajectories}."
        + (f" First wrong step by source: {blame}." if blame else "")
    )
