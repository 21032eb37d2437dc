"""Tasks in a real shell: generated ones, checked by the whole folder's state, and those of users' worlds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

from dreamenv.agents.explorers.shell.words import Words
from dreamenv.agents.rollout.plan import name_worlds
from dreamenv.agents.warmup.suite import SPARE_STEPS, Problem, Suite, generated, lender
from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment
from dreamenv.core.tasks import Task
from dreamenv.core.trajectory import digest
from dreamenv.core.world import World
from dreamenv.domains import find_domain
from dreamenv.domains.file_tools import folders_of
from dreamenv.domains.tools import SHELL_TOOL
from dreamenv.models import ScriptedModel
from dreamenv.record.sandbox import Limits, Sandbox
from dreamenv.record.swe import RealSwe
from dreamenv.record.terminal import RealTerminal
from dreamenv.simulate.simulator import Simulator, load

LIMITS = Limits(seconds=10)
STATE = r"find . -mindepth 1 \( -type d -printf '%P/\n' -o -printf '%P\n' \) | sort; grep -r '' | sort -s -t: -k1,1"
"""Prints every name, and then every line of every file."""

Files = Mapping[str, str | None]
"""None for a file that is to be gone. A folder's name ends in a slash."""


def shell(size: int) -> Suite:
    kinds = _dictated, _write, _replace, _make_folder, _rename, _gather, _copy, _append, _find, _delete, _move, _count
    return generated("shell", kinds, size)


def own_worlds(given: Iterable[str | Path]) -> Suite:
    problems = []
    for name, path in name_worlds(given).items():
        loaded = load(path, ScriptedModel())
        world = loaded.world
        if loaded.domain.name not in ("terminal", "swe") or world.files is None or world.tools:
            raise InputError(f"{path}: the sandbox needs a terminal or swe world with 'files' and no tools of its own.")
        if not world.tasks:
            raise InputError(f"{path}: has no tasks, so there is nothing to attempt. Add 'tasks:'.")
        content = digest(world.domain, world.root, world.files, [fault.written() for fault in world.faults])
        for task in world.tasks:
            if task.rubric:
                raise InputError(f"{path}: the task '{task.name}' has a rubric, and this test takes only checks.")
            problems.append(Problem(name, task, content, loaded, partial(_sandboxed, world, Limits())))
    return Suite("worlds", problems)


def _sandboxed(world: World, limits: Limits) -> Environment:
    return (RealSwe if world.domain.lower() == "swe" else RealTerminal)(Sandbox(world, limits))


class _Folder:
    """Two files with three words each, a name for a third, and spare words."""

    def __init__(self, chance: Random, name: str) -> None:
        words, nouns = Words(str(chance.random())), dict[str, None]()
        while len(nouns) < 11:
            nouns[words.fill("{noun}")] = None
        one, other, new, self.folder, self.word, *rest = nouns
        self.one, self.other, self.new = (f"{stem}.txt" for stem in (one, other, new))
        self.lines, self._name = rest[:3], name
        self.text, self.other_text = _text(self.lines), _text(rest[3:])

    def task(self, level: str, instruction: str, solution: str, changes: Files, start: Files | None = None) -> Problem:
        before = _with({self.one: self.text, self.other: self.other_text}, start or {})
        checks = [{"state": {"read": STATE, "equals": _state(_with(before, changes))}}]
        fields: dict[str, Any] = {"max_steps": 1 + SPARE_STEPS * (1 + (level == "hard")), "difficulty": level}
        fields |= {"name": self._name, "instruction": instruction, "checks": checks}
        task = Task.model_validate({**fields, "solution": {"actions": [solution]}})
        real = partial(_sandboxed, World(domain="swe", files=before), LIMITS)
        return Problem("shell", task, digest(before), _shell_only(), real)


@cache
def _shell_only() -> Simulator:
    return lender(World(domain="swe", tools=[tool for tool in find_domain("swe").tools if tool.name == SHELL_TOOL]))


def _text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _with(files: Mapping[str, str], changes: Files) -> dict[str, str]:
    return {path: text for path, text in {**files, **changes}.items() if text is not None}


def _state(files: Mapping[str, str]) -> str:
    names = {*files, *(f"{folder}/" for path in files for folder in folders_of(path) if folder)}
    return _text([*sorted(names), *(f"{path}:{line}" for path in sorted(files) for line in files[path].splitlines())])


def _dictated(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    return at.task("easy", f"Run the command `touch {at.new}`.", f"touch {at.new}", {at.new: ""})


def _make_folder(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    return at.task("easy", f"Create a folder named {at.folder}.", f"mkdir {at.folder}", {f"{at.folder}/": ""})


def _copy(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    return at.task("easy", f"Copy {at.one} to {at.new}.", f"cp {at.one} {at.new}", {at.new: at.text})


def _delete(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    return at.task("easy", f"Delete the file {at.one}.", f"rm {at.one}", {at.one: None})


def _write(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    instruction = f'Write the word "{at.word}" to a new file, {at.new}.'
    return at.task("medium", instruction, f"echo {at.word} > {at.new}", {at.new: f"{at.word}\n"})


def _rename(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    return at.task("medium", f"Rename {at.one} to {at.new}.", f"mv {at.one} {at.new}", {at.one: None, at.new: at.text})


def _append(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    instruction = f'Add the line "{at.word}" to the end of {at.one}.'
    return at.task("medium", instruction, f"echo {at.word} >> {at.one}", {at.one: f"{at.text}{at.word}\n"})


def _move(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    changes = {at.one: None, f"{at.folder}/{at.one}": at.text}
    instruction = f"Move {at.one} into the folder {at.folder}."
    return at.task("medium", instruction, f"mv {at.one} {at.folder}", changes, {f"{at.folder}/": ""})


def _replace(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    first, old, last = at.lines
    instruction = f'In {at.one}, change the line "{old}" to "{at.word}".'
    solution = f"sed -i '2s/.*/{at.word}/' {at.one}"
    return at.task("hard", instruction, solution, {at.one: _text([first, at.word, last])})


def _gather(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    instruction = f"Make a folder named {at.folder}, and move every .txt file into it."
    moved = {f"{at.folder}/{at.one}": at.text, f"{at.folder}/{at.other}": at.other_text, at.one: None, at.other: None}
    return at.task("hard", instruction, f"mkdir {at.folder} && mv *.txt {at.folder}", moved, {"run.log": "started\n"})


def _find(chance: Random, name: str) -> Problem:
    at = _Folder(chance, name)
    instruction = f'One of the files holds the line "{at.lines[0]}". Delete that file, and keep the other.'
    return at.task("hard", instruction, f"rm $(grep -lx {at.lines[0]} *)", {at.one: None})


def _count(chance: Random, name: str) -> Problem:
    at, size = _Folder(chance, name), chance.randint(4, 19)
    instruction = f"Count the lines of {at.one}, and write the number alone to {at.new}."
    start = {at.one: _text(chance.choices(at.lines, k=size))}
    return at.task("hard", instruction, f"wc -l < {at.one} > {at.new}", {at.new: f"{size}\n"}, start)
