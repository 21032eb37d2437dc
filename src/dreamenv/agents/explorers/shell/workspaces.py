"""A different, mostly small folder for each seed."""

import json
import shlex
from dataclasses import dataclass

from dreamenv.agents.explorers.shell import code, documents
from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.world import World
from dreamenv.domains.file_tools import folders_of


@dataclass(frozen=True)
class Workspace:
    name: str
    world: World
    setup: str = ""
    """A script that makes what a world cannot hold: git's history."""
    bugs: tuple[code.Bug, ...] = ()


def generate_workspace(seed: int, domain: str) -> Workspace:
    """A seed's files are the same in both domains, so one name keeps them on one side of a split."""
    words = Words(f"workspace {seed}")
    title = words.one("{noun}|{noun}-{noun}|{adjective}-{noun}")
    is_project = words.chance(0.6)
    files, bugs = code.package(words) if is_project and words.chance(0.75) else ({}, [])
    folders = words.distinct("{folder}|{folder}|{folder}|{nouns}|{folder}/{noun}|{folder}/{folder}|{user}", 0, 3)[:5]
    made = [documents.document(words) for _ in words.few(1 if is_project else 3, 4 if is_project else 7)]
    made += [code.program(words) for _ in range(words.randint(int(is_project), 3 if is_project else 1))]
    for name, text in made:
        _add(files, words.choice(["", "", *(f"{folder}/" for folder in folders)]) + name, text)
    for folder in folders:
        if not any(path.startswith(f"{folder}/") for path in files) and words.chance(0.4):
            _add(files, f"{folder}/", "")
    if words.chance(0.7 if is_project else 0.2):
        files["README.md"] = documents.markdown(words, title)[1]
    if is_project:
        files |= _project_files(words, title, files)
    world = World(domain=domain, description="A folder on a Linux machine.", files=dict(sorted(files.items())))
    setup = ""
    if words.chance(0.5 if is_project else 0.1):
        setup, state = _history(words, sorted(path for path in files if not path.endswith("/")))
        world = world.model_copy(update={"state": state, "left_out": {".git/": "ignored"}})
    return Workspace(f"workspace-{seed}", world, setup, tuple(bugs))


def _add(files: dict[str, str], path: str, text: str) -> None:
    if not folders_of(path) & files.keys() and not any(other.startswith(f"{path}/") for other in files):
        files.setdefault(path, text)


def _project_files(words: Words, title: str, files: dict[str, str]) -> dict[str, str]:
    recipes = {"lint": "@echo no problems", "clean": "rm -rf build *.tmp", "build": "mkdir -p build"}
    recipes |= {words["verb"]: words.fill('@echo "{phrase}"'), "count": "@ls | wc -l"}
    targets = words.sample(list(recipes.items()), 2)
    targets += [("test", "python3 -m unittest")] * any("test_" in path for path in files)
    needs = {name: words.fill("^{version}") for name in words.distinct("{noun}|{noun}-{verb}", 1, 3)}
    choices = {
        "Makefile": "\n".join(f"{target}:\n\t{recipe}\n" for target, recipe in targets),
        ".gitignore": documents.lines(words.sample(["*.pyc", "*.tmp", "*.swp", "*.o", ".venv/", "node_modules/"], 3)),
        "package.json": json.dumps({"name": title, "version": words["version"], "dependencies": needs}, indent=2)
        + "\n",
        "pyproject.toml": f'[project]\nname = "{title}"\nversion = "{words["version"]}"\n',
        "requirements.txt": documents.lines(words.distinct("{noun}=={version}|py{noun}>={digit}.0", 1, 4)),
        "Dockerfile": words.fill('FROM debian:12\nCOPY . /{folder}\nEXPOSE 80{digit}0\nCMD ["./{verb}.sh"]\n'),
        "VERSION": words.fill("{version}\n"),
    }
    return {name: text for name, text in choices.items() if words.chance(0.4 if name == "Makefile" else 0.15)}


def _history(words: Words, paths: list[str]) -> tuple[str, str]:
    """The script that commits the files, and what a simulator is told of it."""
    words.shuffle(paths)
    paths, count = paths[words.chance(0.3) :] or paths, words.randint(1, 3)
    script, told = ["git init -q"], ["A git repository on branch main. Its commits, oldest first:"]
    for batch in filter(None, (paths[start::count] for start in range(count))):
        message = words.one("{Phrase}|Add {nouns}|Fix the {noun}|{verb} {noun}") if script[1:] else "Initial commit"
        script += [shlex.join(["git", "add", "-f", "--", *batch]), shlex.join(["git", "commit", "-qm", message])]
        told.append(f"- {message} (adds {', '.join(sorted(batch))})")
    return " && ".join(script), "\n".join(told)
