"""The terminal's explorer."""

import re
from collections.abc import Sequence

from pydantic import JsonValue

from dreamenv.agents.explorers.shell.commands import READ_BACK, Commands, Look, groups
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.trajectory import Turn
from dreamenv.domains import shell

RARE_DRAWS = 4
_COMMON = {"cat", "cd", "cp", "echo", "git", "grep", "head", "ls", "mkdir", "mv", "pwd", "rm", "tail", "touch"}
_STEP = re.compile(r"(key:)?(.*?)(?: \(([\d.]+)s\))?", re.DOTALL)
_PROMPT = re.compile(r"root@host:([^\n#]*)#\Z")
_WAYS_OUT = ("key:C-c", "key:q", "key:Enter", "key:C-d", ":q!")


class TerminalExplorer:
    def __init__(self, seed: int, look: Look, root: str = "/workspace", rare: bool = False) -> None:
        """`rare` favours the programs that are typed least, so that a model sees enough of each."""
        self._draws = RARE_DRAWS if rare else 1
        self._words, self._root = Words(f"terminal {seed}"), root
        self._commands = Commands(self._words, look, root)
        self._planned: list[str] = []
        self._tries = 0

    async def act(self, screen: str, turns: Sequence[Turn]) -> JsonValue:
        if not self._planned:
            self._planned = await self._plan(turns[-1].observation.text if turns else screen)
        step = _STEP.fullmatch(self._planned.pop(0))
        assert step
        duration = float(step[3] or self._words.choice((0.5, 1, 1, 1, 2, 5)))
        return [{"keystrokes": step[2] if step[1] else f"{step[2]}\n", "duration": duration}]

    async def _plan(self, screen: str) -> list[str]:
        prompt = _PROMPT.search(screen)
        if not prompt:
            self._tries += 1
            in_pager = screen.endswith(("\n:", "(END)"))
            return ["key:q" if in_pager else _WAYS_OUT[(self._tries - 1) % len(_WAYS_OUT)]]
        self._tries, commands = 0, self._commands
        changed = await commands.refresh()
        commands.folder = f"{prompt[1]}/".removeprefix(f"{self._root}/").removesuffix("/")
        if prompt[1] != self._root and commands.folder not in commands.entries:
            return [f"cd {self._root}"]
        if changed and self._words.chance(READ_BACK):
            return commands.read_back(self._words.choice(changed))
        if commands.folder and self._words.chance(0.2):
            return [self._words.choice(("cd ..", "cd ..", f"cd {self._root}"))]
        for _ in range(self._draws):
            plan = commands.choose(groups())
            if shell.programs("\n".join(plan)) - _COMMON:
                break
        return plan
