"""`dreamenv import` and `dreamenv export`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dreamenv.cli.display import progress, show, tell
from dreamenv.cli.outputs import Force, require_new
from dreamenv.core.errors import InputError, near_miss

if TYPE_CHECKING:
    from dreamenv.core.trajectory import Trajectory
    from dreamenv.record.logs import Importer

KeepSecrets = Annotated[bool, Option("--keep-secrets", help="Do not mask credentials.")]


def import_traces(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Logs or folders. The format is recognised.")],
    output: Annotated[Path, Option("--output", "-o", metavar="TRACES.jsonl", help="The file to write.")],
    domain: Annotated[
        str | None, Option(help="For logs of tool calls: mcp, search or swe. By default the tools decide.")
    ] = None,
    keep_secrets: KeepSecrets = False,
    force: Force = False,
) -> None:
    """Turn other tools' logs into trajectories."""
    from dreamenv.core.trajectory import write_trajectories
    from dreamenv.domains import find_domain
    from dreamenv.record.logs import Importer, protect_inputs

    wanted = find_domain(domain) if domain else None
    importer = Importer(wanted, tell, keep_secrets)
    protect_inputs(output, files)
    require_new(output, force or output.is_dir())
    write_trajectories(output, _read(importer, files))
    if wanted and (others := sorted(importer.steps.keys() - {wanted.name})):
        tell(f"--domain {wanted.name} does not fit the {' and '.join(others)} trajectories, so they keep their domain.")
    _show_totals(importer, output)


def export_traces(
    files: Annotated[list[Path], Argument(metavar="TRACES...", help="Trajectories, or whatever `import` takes.")],
    to: Annotated[str, Option(metavar="atif|chat", help="Harbor's ATIF, or OpenAI-style messages.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="OUT", help="A .jsonl or .json file, or a new folder for a file each."),
    ],
    keep_secrets: KeepSecrets = False,
    force: Force = False,
) -> None:
    """Write trajectories in a format that other tools read."""
    from dreamenv.record.export import WRITERS, write_export
    from dreamenv.record.logs import Importer, protect_inputs

    if to.lower() not in WRITERS:
        raise InputError(f"unknown format '{to}'.{near_miss(to, WRITERS)} Use --to {' or '.join(WRITERS)}.")
    importer = Importer(None, tell, keep_secrets)
    protect_inputs(output, files)
    require_new(output, force or output.is_dir())
    write_export(output, map(WRITERS[to.lower()], _read(importer, files)))
    _show_totals(importer, output)


def _read(importer: "Importer", files: Sequence[Path]) -> Iterator["Trajectory"]:
    with progress("Reading") as update:
        for count, run in enumerate(importer.read(files), 1):
            update(f"Trajectories: {count:,}")
            yield run


def _show_totals(importer: "Importer", output: Path) -> None:
    show(f"Wrote {output}. Trajectories: {importer.trajectories.total()}. Steps: {importer.steps.total()}.")
    for domain, steps in importer.steps.most_common():
        show(f"  {domain}: trajectories {importer.trajectories[domain]}, steps {steps}")
