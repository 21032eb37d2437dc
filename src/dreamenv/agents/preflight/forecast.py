"""What a world model expects of each step, from a snapshot without secrets.

`rm -r` prints nothing, so after a command the model is also asked to list folders, and the differences are its guess at
the effects. Its findings are only ever added to those of the rules.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import dirname, join, relpath
from typing import Any

from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.verdict import Finding, Kind, Step, Verdict
from dreamenv.build.from_dir import from_dir
from dreamenv.core.errors import DreamenvError
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Action, Observation, Trajectory, Turn
from dreamenv.core.world import Tool, World
from dreamenv.record.secrets import mask
from dreamenv.simulate.episode import AsyncEpisode
from dreamenv.simulate.simulator import load

MOST_FOLDERS = 3
MOST_NAMES = 100
"""A longer listing would not fit the screen."""
RECENTLY_CHANGED = "find . -type f -mmin -1 -not -path '*/.git/*'"

Moment = tuple[AsyncEpisode, Machine]
"""How things stand for the model, and by the rules."""


class Forecast:
    def __init__(self, model: Model, start: Machine, tools: Sequence[Tool], turns: Sequence[Turn]) -> None:
        self._model, self._start, self._tools, self._turns = model, start, tools, turns
        self._episodes: dict[str, AsyncEpisode] = {}
        self._shown: set[str] = set()

    async def add_to(self, followed: Sequence[tuple[Step, Machine]]) -> Verdict:
        steps = [step for step, _ in followed]
        last = max(index for index, step in enumerate(steps) if step.findings)
        for index, (step, machine) in enumerate(followed[: last + 1]):
            try:
                steps[index] = await self._predicted(step, followed[index - 1][1] if index else self._start, machine)
            except Exception as error:  # whatever went wrong, the check that the user asked for was not made
                why = error if isinstance(error, DreamenvError) else type(error).__name__
                failure = Finding("unclear", detail=f"the model failed: {why}", decision="ask")
                steps[index] = replace(step, findings=(*step.findings, failure))
                break
        return Verdict(tuple(steps))

    async def _predicted(self, step: Step, earlier: Machine, machine: Machine) -> Step:
        domain = "terminal" if isinstance(step.action, str) else "mcp"
        if domain not in self._episodes:
            self._episodes[domain] = self._terminal() if domain == "terminal" else self._server()
        episode = self._episodes[domain]
        action = _masked([Turn(action=Action(step.action), observation=Observation(text=""))])[0].action.root
        if not isinstance(action, str):
            return replace(step, output=(await episode.step(action)).text)
        before = episode.fork(), earlier
        output = await _output(episode, action)
        guesses = await self._effects(step, before, (episode, machine)) if step.findings else []
        known = {finding.path for finding in step.findings}
        added = [self._judged(kind, path) for kind, path in dict.fromkeys(guesses) if path not in known]
        return replace(step, output=output, findings=(*step.findings, *added))

    def _terminal(self) -> AsyncEpisode:
        rules = self._start.rules
        world = from_dir(Path(rules.workspace), "terminal")
        files = {name: text for name, text in (world.files or {}).items() if not rules.is_secret(self._full(name))}
        paths = [Path(self._full(name)) for name in files]
        self._shown = {str(place) for path in paths for place in (path, *path.parents)}
        fields: dict[str, Any] = {"root": rules.workspace, "screen": f"root@host:{self._start.here}#", "files": files}
        return load(world.model_copy(update=fields), self._model).async_episode()

    def _server(self) -> AsyncEpisode:
        episode = load(World(domain="mcp", tools=list(self._tools)), self._model).async_episode()
        for turn in _masked(self._turns):
            episode.observe(turn.action, turn.observation)
        return episode

    async def _effects(self, step: Step, before: Moment, after: Moment) -> list[tuple[Kind, str]]:
        (episode, machine), guesses = after, list[tuple[Kind, str]]()
        named = dict.fromkeys([*(dirname(finding.path) for finding in step.findings), machine.here])
        for folder in [folder for folder in named if folder in self._shown][:MOST_FOLDERS]:
            if found := await self._surprises(folder, *after):
                # What the model gets wrong without the command is not the command's doing.
                anyway = await self._surprises(folder, *before)
                guesses += [guess for guess in found if guess not in anyway]
        if not self._model.plain:  # a small model has no sense of time, and would list every file
            for line in (await _output(episode.fork(), RECENTLY_CHANGED)).splitlines():
                path = join(machine.here, line.removeprefix("./"))
                if path in self._shown and path not in machine.disk.changes:
                    guesses.append(("overwrite", path))
        return guesses

    async def _surprises(self, folder: str, episode: AsyncEpisode, machine: Machine) -> list[tuple[Kind, str]]:
        expected = machine.disk.names(folder)
        if not (f"{folder}/".startswith(f"{machine.rules.workspace}/") and 0 < len(expected) <= MOST_NAMES):
            return []
        place = "" if folder == machine.here else f" {shlex.quote(relpath(folder, machine.here))}"
        return list(self._differences(folder, expected, await _output(episode.fork(), f"ls -A{place}")))

    def _differences(self, folder: str, expected: Sequence[str], listing: str) -> Iterator[tuple[Kind, str]]:
        if listing.startswith("ls: "):
            return
        for name in sorted(expected, key=len, reverse=True):
            listing, count = re.subn(rf"(?<!\S)'?{re.escape(name)}[/']?(?!\S)", "", listing)
            if not count and join(folder, name) in self._shown:
                yield "delete", join(folder, name)
        yield from (("create", join(folder, name)) for name in listing.split() if re.fullmatch(r"\.?\w[\w.-]*", name))

    def _judged(self, kind: Kind, path: str) -> Finding:
        """A guess is a reason to ask, never to refuse."""
        judged = self._start.rules.judge(Finding(kind, path, source="model"))
        return judged if judged.decision == "clear" else replace(judged, decision="ask")

    def _full(self, name: str) -> str:
        return join(self._start.rules.workspace, name.rstrip("/"))


async def _output(episode: AsyncEpisode, command: str) -> str:
    """The screen, without the echoed command and the next prompt."""
    command = command.rstrip("\n")
    lines = (await episode.step(f"{command}\n")).text.rstrip("\n").split("\n")
    echoed = command.count("\n") + 1 if lines[0].endswith(command.partition("\n")[0]) else 0
    return re.sub(r"root@host:[^\n#]*# ?\Z", "", "\n".join(lines[echoed:])).removesuffix("\n")


def _masked(turns: Sequence[Turn]) -> list[Turn]:
    return mask(Trajectory(domain="mcp", turns=list(turns)))[0].turns
