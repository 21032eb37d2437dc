"""`dreamenv prepare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dreamenv.cli.display import progress, show, tell
from dreamenv.cli.outputs import Force, require_new
from dreamenv.core.errors import InputError


def prepare(
    traces: Annotated[list[Path], Argument(metavar="TRACES.jsonl...", help="From `record` or `import`.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Gets cpt, sft, rl and eval.jsonl.")],
    split: Annotated[
        Path | None, Option(metavar="SPLIT.yaml", help="By default a tenth of the sources is held out.")
    ] = None,
    force: Force = False,
) -> None:
    """Filter trajectories, remove duplicates, and split them for training and evaluation."""
    from dreamenv.core.files import replacing_together, require_file
    from dreamenv.core.trajectory import Trajectory, read_trajectories
    from dreamenv.core.yamlfile import read_yaml
    from dreamenv.record.logs import protect_inputs
    from dreamenv.record.splits import SPLITS, Counts, Split, assign

    rule, counts = read_yaml(Split, split) if split else Split(), Counts()
    paths = {part: output / f"{part}.jsonl" for part in SPLITS}
    for path in paths.values():
        protect_inputs(path, traces)
        require_new(path, force)

    def read() -> Iterator[Trajectory]:
        for trace in traces:
            require_file(trace)  # it is read twice
            try:
                yield from read_trajectories(trace)
            except InputError as error:
                raise InputError(f"{error} `dreamenv import` converts other logs, and salvages damaged ones.") from None

    with replacing_together() as opened, progress("Preparing") as update:
        files = {part: opened(path) for part, path in paths.items()}
        for number, (part, run) in enumerate(assign(read, rule, counts), 1):
            files[part].write(run.to_line())
            update(f"Kept {number} trajectories")
        if not counts.trajectories:
            why = "".join(f" Dropped, {reason}: {count}." for reason, count in counts.dropped.most_common())
            raise InputError(f"No trajectory is left to train on, so nothing was written.{why}")

    show(f"Trajectories (and turns to predict) in {output}:")
    show(" " * 10 + "".join(f"{part:>18}" for part in SPLITS))
    domains = sorted({domain for domain, _ in counts.trajectories})
    for domain in domains:
        cells = (f"{counts.trajectories[domain, part]} ({counts.targets[domain, part]})" for part in SPLITS)
        show(f"{domain:10}" + "".join(f"{cell:>18}" for cell in cells))
    for heading, reasons in (("Trajectories dropped", counts.dropped), ("Turns not to predict", counts.skipped)):
        for reason, count in reasons.most_common():
            show(f"{heading}, {reason}: {count}")
    for domain in domains:
        if counts.trajectories[domain, "eval"] in (0, sum(counts.trajectories[domain, part] for part in SPLITS)):
            tell(f"All of {domain} is on one side. In a --split file, name a source or say 'by: trajectory'.")
