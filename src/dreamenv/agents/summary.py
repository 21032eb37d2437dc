"""A short account of what an episode has established, for an agent whose history no longer fits. No model is asked."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import Observation, Turn
from dreamenv.domains import Effect
from dreamenv.evaluate.content import login, printed
from dreamenv.evaluate.metrics import failed
from dreamenv.simulate.blocking import Episode, as_async
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.history import RECENT

LIMIT, LEAST = 2_000, 300
ACTION_LENGTH = 100
TITLES = TRUE, CHANGES, DOUBTFUL = "True now:", "Actions that may have changed things:", "Read again if needed:"
LEFT_OUT = "Older entries are left out."


def summarize(episode: Episode | AsyncEpisode, limit: int = LIMIT) -> str:
    """At most `limit` characters. A read's answer is given only while it is certain still to hold."""
    if limit < LEAST:
        raise InputError(f"A summary needs a limit of at least {LEAST} characters, not {limit}.")
    episode = as_async(episode)
    found: dict[str, list[str]] = {title: [] for title in TITLES}
    for title, entry in _entries(episode, limit // 4):
        found[title].append(entry)

    heading = f"Steps so far: {episode.steps}."
    room = limit - len("\n".join([heading, *TITLES, LEFT_OUT]))
    kept: dict[str, list[str]] = {title: [] for title in TITLES}
    # The sections take turns, newest first, so that none crowds out another.
    for title, entry in chain.from_iterable(zip(TITLES, row, strict=True) for row in zip_longest(*found.values())):
        if entry and len(entry) < room:
            kept[title].insert(0, entry)
            room -= len(entry) + 1
        elif entry:
            break
    is_whole = episode.steps <= RECENT and all(len(kept[title]) == len(found[title]) for title in TITLES)
    sections = ["\n".join([title, *entries]) for title, entries in kept.items() if entries]
    return "\n".join([heading, *sections, *([] if is_whole else [LEFT_OUT])])


def _entries(episode: AsyncEpisode, room: int) -> Iterator[tuple[str, str]]:
    """Each one's section and text, newest first. `room` is for one answer."""
    domain, tools, turns = episode.domain, {tool.name: tool for tool in episode.tools}, episode.turns[-RECENT - 1 :]
    first = episode.trajectory.screen if len(turns) <= RECENT else ""
    screens = [first, *(turn.observation.text for turn in turns)]
    read: set[str] = set()
    is_last_write, is_in_doubt = True, False
    for turn, screen in list(zip(turns, screens, strict=False))[: -RECENT - 1 : -1]:
        action, seen = turn.action, turn.observation
        name = _cut(" ".join(domain.brief(action).split()), min(ACTION_LENGTH, room))
        # A fault may have hidden the closing prompt, and what it hid must not show in the section chosen.
        effect = domain.effect(action, tools, screen, screen if seen.fault else seen.text)
        text = printed(seen.text, login(seen.text)) if domain.name == "terminal" else seen.text
        if effect in (Effect.WRITE, Effect.UNSETTLE):
            # What a write answered, such as a record, may be changed by the next.
            answer = _shown(seen, text, room) if is_last_write else " (failed)" * _has_failed(turn, text, domain.name)
            yield CHANGES, f"- {name}{answer}"
            # The agent cannot know whether a fault stopped the write, so the summary must not tell it.
            is_last_write, is_in_doubt = False, is_in_doubt or bool(seen.fault)
        elif (key := domain.key(action)) not in read:
            read.add(key)
            now = None if is_in_doubt or seen.fault or effect is Effect.VOLATILE else episode.established(action)
            if now and now.text == seen.text:
                yield TRUE, f"- {name}{_shown(seen, text, room)}"
            else:
                yield DOUBTFUL, f"- {name}"


def _has_failed(turn: Turn, text: str, domain: str) -> bool:
    return turn.observation.is_error or failed(text, domain)


def _shown(seen: Observation, text: str, room: int) -> str:
    """Indented, so that no answer can pass for a line of the summary."""
    mark = " (simulated)" if seen.origin == "generated" and not seen.fault else ""
    return mark + _cut("".join(f"\n    {line}" for line in text[:room].splitlines() or ["(no output)"]), room)


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 6]} [...]"
