"""`dreamenv demo`."""

from typing import Annotated

from typer import Argument

from dreamenv.cli.display import show, tell
from dreamenv.cli.options import ModelOptions, Seed, with_shared_options
from dreamenv.cli.stepping import step_and_show
from dreamenv.core.errors import InputError, NoUsableReply

LEGEND = """\
Each step says which stage answered, then where its text came from.
  contract  the call breaks the world's declared tools
  known     recorded or already shown after the same writes, or derived from the world's files
  model     predicted just now, and checked before it entered the history
"""


@with_shared_options
def demo(
    options: ModelOptions,
    world: Annotated[str, Argument(metavar="[WORLD]", help="Whose suggested actions to take.")] = "mcp",
    seed: Seed = 0,
) -> None:
    """Watch a world being simulated. It needs no key and no server."""
    from dreamenv.models.embedded import POCKET, STOCK_MODEL

    with options.load(world) as simulator:
        if not simulator.world.suggestions:
            raise InputError(f"{world}: has no 'suggestions' to show. Add some, or use: dreamenv play {world}")
        show(f"{simulator.world.description.strip()}\n\n{LEGEND}")
        if getattr(simulator.model, "name", None) == POCKET:
            tell(f"The pocket model is a small adapter on {STOCK_MODEL} (270 MB, downloaded once).")
            tell("docs/pocket.md says what it gets right, and docs/serving.md how to use Qwen-AgentWorld instead.\n")
        episode = simulator.episode(seed)
        if episode.screen:
            show(f"{episode.screen}\n")
        for action in simulator.world.suggestions:
            try:
                step_and_show(simulator, episode, action)
            except NoUsableReply as error:
                tell(f"{error} The episode goes on without this step.\n")
        show(f"Your turn: dreamenv play {world}")
