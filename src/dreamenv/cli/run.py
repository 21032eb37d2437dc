"""`dreamenv run`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dreamenv.cli.controls import EpisodeOptions, Resume
from dreamenv.cli.options import Json, WorldName, with_shared_options
from dreamenv.cli.outputs import require_room_for_episode
from dreamenv.cli.stepping import LINE_FORM, read_actions, step_and_show, take_step, with_instruction
from dreamenv.core.errors import SimulatorError


@with_shared_options
def run(
    options: EpisodeOptions,
    world: WorldName,
    actions: Annotated[Path, Argument(metavar="ACTIONS.jsonl", help=LINE_FORM, show_default=False)],
    as_json: Json = False,
    save: Annotated[Path | None, Option(metavar="FILE", help="Save the episode, even if a step fails.")] = None,
    resume: Resume = None,
) -> None:
    """Run a file of actions and print each observation."""
    with options.load(world, options.store) as simulator:
        if save:
            require_room_for_episode(save, [actions, options.store, *simulator.files])
        lines = read_actions(actions, simulator.domain, instructed=True)
        episode = options.begin(simulator, resume)
        try:
            for number, (place, line) in enumerate(lines, 1):
                (action, instruction), progress = with_instruction(line), f"action {number} of {len(lines)}"
                try:
                    if as_json:
                        seen = take_step(episode, action, progress, instruction).model_dump()
                        row = {"turn": episode.steps, "action": action, "observation": seen.pop("text"), **seen}
                        print(json.dumps(row), flush=True)
                    else:
                        step_and_show(simulator, episode, action, progress, instruction)
                except SimulatorError as error:
                    raise SimulatorError(f"{place}: {error}") from None
        finally:
            if save and episode.steps:
                episode.save(save)
