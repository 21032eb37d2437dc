"""Terminal episodes that ask many things of a few short files, and read back each write.

Training reads a file once for all the commands on it, so a turn costs about half an explorer's.
"""

import posixpath
import re
import shlex

from dreamenv.agents.explorers.shell.commands import Commands
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.agents.explorers.shell.workspaces import generate_workspace
from dreamenv.domains import shell

SUBJECTS, LONGEST = 3, 260
READS = ("read", "search", "transform", "transform")
EVERYDAY = re.compile(r"echo .*>|>>|^sed -i|^rm |^mv |^cp ")


def drill_world(seed):
    """A workspace without git, and the files to ask about, cut short."""
    words, world = Words(f"drill world {seed}"), generate_workspace(seed, "terminal").world
    files = dict(world.files)
    for path, text in world.files.items():
        if not path.endswith((".json", ".py", ".js", ".c", ".pl", ".sh", ".sql", "Makefile")):
            lines = text.splitlines(keepends=True)[: words.randint(3, 9)]
            while len(lines) > 2 and len("".join(lines)) > LONGEST:
                lines.pop()
            files[path] = "".join(lines)
    short = [path for path, text in files.items() if 0 < len(text) <= LONGEST]
    subjects = words.sample(short, min(SUBJECTS, len(short)))
    return world.model_copy(update={"files": files, "state": None, "left_out": {}}), subjects


class Drill:
    def __init__(self, seed, look, root, subjects):
        self.words, self.look, self.subjects = Words(f"drill {seed}"), look, subjects
        self.commands, self.typed, self.script = Commands(self.words, look, root), [], self.lines()

    async def act(self, screen, turns):
        line = await anext(self.script, None)
        return None if line is None else [{"keystrokes": f"{line}\n", "duration": 3}]

    async def lines(self):
        words, entries = self.words, await self.look()
        for groups in 4 * [("look",)] + 4 * [("compute",)] + 2 * [("mistake",)] + [("variable", "run")]:
            for line in self.choose(groups, entries):
                yield line
        for subject in self.subjects:
            entries = await self.look()
            if subject not in entries:
                continue
            for _ in range(6):
                pair = [subject, words.choice(self.subjects)] if words.chance(0.15) else [subject]
                for line in self.choose(READS, only(entries, pair)):
                    yield line
            for _ in range(words.randint(1, 2)):
                view = entries if words.chance(0.25) else only(entries, [subject])
                for line in self.write(view):
                    yield line
                before, entries = entries, await self.look()
                changed = [path for path in sorted({*before, *entries}) if before.get(path) != entries.get(path)]
                for line in self.read_back(words.choice(changed), entries) if changed else ():
                    yield line

    def write(self, entries):
        self.commands.entries = entries
        plans = [self.commands.choose(("write", "archive")) for _ in range(self.words.choice((1, 6)))]
        return max(plans, key=lambda plan: bool(EVERYDAY.search(plan[0])))

    def read_back(self, path, entries):
        self.commands.entries = entries
        yield from self.commands.read_back(path)
        if path in entries and entries[path].kind == "text":
            yield from self.choose(READS, only(entries, [path]))
        if self.words.chance(0.5):
            yield f"ls {shlex.quote(posixpath.dirname(path))}".removesuffix(" ''")

    def choose(self, groups, entries):
        """Of two commands, the one whose programs have been typed less."""
        self.commands.entries = entries
        plans = [self.commands.choose(groups) for _ in range(2)]
        plan = min(plans, key=lambda plan: min(map(self.typed.count, shell.programs("\n".join(plan))), default=0))
        self.typed += shell.programs("\n".join(plan))
        return plan


def only(entries, paths):
    return {path: entries[path] for path in paths if path in entries}
