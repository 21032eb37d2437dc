"""Taking a step and showing it, the same way in every command."""

import time
from typing import TYPE_CHECKING, Any

from dreamenv.cli.display import show_step, tell_narrowing, working

if TYPE_CHECKING:
    from dreamenv.core.trajectory import Observation
    from dreamenv.simulate.blocking import Episode
    from dreamenv.simulate.simulator import Simulator


def take_step(episode: "Episode", action: Any, progress: str = "") -> "Observation":
    with working(f"Simulating {progress}"):
        observation = episode.step(action)
    tell_narrowing(episode.steps, observation)
    return observation


def step_and_show(simulator: "Simulator", episode: "Episode", action: Any, progress: str = "") -> None:
    began = time.monotonic()
    observation = take_step(episode, action, progress)
    label = simulator.domain.label(simulator.domain.action(action))
    show_step(episode.steps, label, observation, time.monotonic() - began)
