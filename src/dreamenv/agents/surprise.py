"""Flagging a real observation that departs sharply from the predicted one."""

from collections import Counter
from dataclasses import dataclass

from pydantic import JsonValue

from dreamenv.core.errors import ContextOverflow, InputError, NoUsableReply
from dreamenv.core.trajectory import Action, Observation
from dreamenv.domains import Domain, Effect
from dreamenv.evaluate.content import GUI_DOMAINS, lines, login, printed, same_masked
from dreamenv.evaluate.metrics import failed
from dreamenv.simulate.blocking import Episode, as_async, wait
from dreamenv.simulate.episode import AsyncEpisode

THRESHOLD = 0.5
"""Chosen for the pocket model by examples/loops/surprises.py."""
SLACK = 4
"""Words counted as agreeing in every step, so that a wrong count or name alone is not a sharp departure."""


@dataclass(frozen=True)
class Surprise:
    flagged: bool
    score: float | None
    """From 0 to 1. None if the simulator gave no prediction."""
    reason: str
    predicted: Observation | None


def surprise(
    episode: Episode, action: Action | JsonValue, real: Observation | str, *, threshold: float = THRESHOLD
) -> Surprise:
    """`async_surprise`, without the await."""
    return wait(async_surprise(as_async(episode), action, real, threshold=threshold))


async def async_surprise(
    episode: AsyncEpisode, action: Action | JsonValue, real: Observation | str, *, threshold: float = THRESHOLD
) -> Surprise:
    """Predict a step that was really taken, compare, and add the real answer to the episode.

    The prediction is made on a fork, so the episode's history holds only what happened. If this raises, the step has
    not been added.
    """
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold should be from 0 to 1, not {threshold}.")
    episode = as_async(episode)
    domain, action, before = episode.domain, episode.domain.action(action), episode.screen
    real = domain.observation(real) if isinstance(real, str) else real
    fork = episode.fork_apart(action.text)
    fork.faults = []
    try:
        predicted = await fork.step(action)
    except (NoUsableReply, ContextOverflow) as error:
        found = Surprise(False, None, f"There is no prediction. {error}", None)
    else:
        # A recording says what a job's status was then, or which id a write got, but not what it must be now.
        effect = domain.effect(action, {tool.name: tool for tool in episode.tools}, before, predicted.text)
        is_certain = predicted.origin == "derived" or (predicted.origin == "recorded" and effect is Effect.READ)
        score, reason = departure(domain, predicted, real, before, is_certain and predicted.source != "contract")
        found = Surprise(score > threshold, score, reason, predicted)
    episode.observe(action, real)
    return found


def departure(
    domain: Domain, predicted: Observation, real: Observation, before: str = "", is_certain: bool = False
) -> tuple[float, str]:
    """A score, and the reason for it. `before` is the screen that the action was taken on."""
    name, user = domain.name, login(f"{before}\n{real.text}")
    expected, seen = (printed(one.text, user) if name == "terminal" else one.text for one in (predicted, real))
    if name not in GUI_DOMAINS:
        has_failed = real.is_error or failed(seen, name)
        if has_failed != (predicted.is_error or failed(expected, name)) and expected != seen:
            if has_failed:
                return 1.0, "It failed, and was expected to work."
            # An error that was only guessed and did not happen is most often the model's own mistake.
            return 1.0 if is_certain else 0.5, "It worked, and was expected to fail."
    if same_masked(expected, seen, name) or lines(expected, name) == lines(seen, name):
        return 0.0, "It is as predicted."
    if is_certain:
        return 1.0, "It contradicts what was established."
    one, other = (_words(text, name) for text in (expected, seen))
    if name in GUI_DOMAINS:  # most of a screen stays, whatever happens
        stayed = one & other & _words(before, name)
        one, other = one - stayed, other - stayed
    apart, total = (one - other).total() + (other - one).total(), one.total() + other.total()
    return apart / (total + SLACK), f"{apart} of the {total} words in the two are in only one."


def _words(text: str, domain: str) -> Counter[str]:
    return Counter(" ".join(lines(text, domain)).split())
