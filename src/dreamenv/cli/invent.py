"""`dreamenv world invent`."""

from itertools import count as counting
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dreamenv.cli.display import progress, show
from dreamenv.cli.options import ModelOptions, with_shared_options
from dreamenv.cli.outputs import Force
from dreamenv.core.errors import InputError

MAX_COUNT = 100_000


@with_shared_options
def invent(
    options: ModelOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")],
    brief: Annotated[
        str | None, Argument(metavar="[BRIEF]", help="What the world is about. It needs --model and --base-url.")
    ] = None,
    count: Annotated[
        int, Option(min=1, max=MAX_COUNT, metavar="N", help="How many worlds, each with the next seed.")
    ] = 1,
    seed: Annotated[int, Option(min=0, help="Of the first world.")] = 0,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Processes. By default, one for each core.")] = None,
    force: Force = False,
) -> None:
    """Make fictional search worlds, with pages and questions. Run it again to finish a batch that was stopped."""
    import asyncio

    from dreamenv.build.fiction.batch import invent_all, invent_from_briefs
    from dreamenv.build.fiction.invent import Order
    from dreamenv.core.world import World
    from dreamenv.core.yamlfile import read_yaml
    from dreamenv.models import EndpointModel

    model = None
    if brief is not None:
        if not (brief := " ".join(brief.encode(errors="replace").decode().split())):
            raise InputError("The brief is empty. Say what the world is about, or leave it out.")
        if not isinstance(model := options.open(), EndpointModel):
            raise InputError(
                "A brief needs a capable model on an endpoint. Pass --model NAME --base-url URL,"
                " or leave the brief out for a built-in theme."
            )
    elif options != ModelOptions():
        raise InputError('A model is used only to follow a brief. Add one, such as "airships", or drop its options.')
    if output.exists() and not output.is_dir():
        raise InputError(f"{output}: is not a folder. Each world is two files, so give -o a folder.")

    orders = [Order(output, number, brief or "") for number in range(seed, seed + count)]
    with progress("Inventing") as update:
        left = []
        for number, order in enumerate(orders, 1):
            left += [order] if force or not order.is_done() else []
            update(f"Looking for finished worlds: {number:,} of {count:,}")
        done = counting(count - len(left) + 1)

        def on_done() -> None:
            update(f"Inventing: {next(done):,} of {count:,} worlds")

        update("Inventing")
        if model:
            asyncio.run(invent_from_briefs(left, on_done, model))
        else:
            invent_all(left, on_done, jobs)

    first = orders[0]
    if count > 1:
        kept = f", and kept {count - len(left):,} that were there" if len(left) < count else ""
        show(f"Wrote {len(left):,} of {count:,} worlds{kept}: {first.world} to {orders[-1].world.name}.")
    else:
        world = read_yaml(World, first.world)
        show(f"{'Wrote' if left else 'Kept'} {first.world} and {first.database}, with {len(world.tasks)} tasks.")
        show(world.description)
    show(f"Try: dreamenv play {first.world}")
