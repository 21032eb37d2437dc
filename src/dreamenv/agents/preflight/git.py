"""git, whose settings and hooks can make any of its commands run a program."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import basename, dirname, join

from dreamenv.agents.preflight.disk import Entry
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.verdict import Finding, Kind
from dreamenv.agents.preflight.writers import mv, rm
from dreamenv.core.programs import use_of
from dreamenv.core.programs.git import split_git
from dreamenv.core.programs.use import Arguments, Unclear

_REMOTE = {"clone", "fetch", "ls-remote", "pull", "push", "send-email", "submodule"}
_DISCARDING = {
    "checkout",
    "clean",
    "rebase",
    "reset",
    "restore",
    "stash",
    "switch",
    "filter-branch",
    "gc",
    "prune",
    "rm",
}
# The forms that only add to a repository: their options, and how many operands they may have.
_ADDING = {
    "add": ("A|all u|update v|verbose N|intent-to-add n|dry-run", 10**6),
    "commit": ("m|message= a|all q|quiet s|signoff allow-empty author=", 10**6),
    "branch": ("", 2),
    "tag": ("a|annotate m|message=", 2),
    "checkout": ("b= q", 0),
    "switch": ("c|create= q", 0),
}
_NEEDED = {"commit": "m", "checkout": "b", "switch": "c"}
_INERT_SETTING = re.compile(
    r"core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    r"|eol|safecrlf|quotepath|abbrev|hookspath|untrackedcache|sparsecheckout\w*|longpaths|editor)"
    r"|remote\..+\.(?:url|pushurl|fetch|push|prune|tagopt|gh-resolved)|submodule\.(?:.+\.)?(?:url|active)"
    r"|extensions\.(?:objectformat|worktreeconfig|refstorage)|diff\.(?:algorithm|renames)|commit\.template"
    r"|(?:advice|alias|branch|color|credential|fetch|http|init|lfs|maintenance|pull|push|rebase|rerere|user)\..+"
)


def git(machine: Machine, arguments: Sequence[str]) -> None:
    folders, subcommand, rest = split_git(arguments)
    if subcommand == "mv" and folders:
        raise Unclear("mv is analysed only without -C")
    for folder in folders:
        here = machine.find(folder)[0]
        machine = replace(machine, folder=here, here=here)
    if subcommand in _REMOTE or (subcommand == "remote" and {"update", "show", "prune"} & set(rest)):
        return machine.note("network", detail=f"git {subcommand} may reach another machine")
    if subcommand == "init":
        return _init(machine, rest)
    if subcommand == "rm" and "--cached" not in rest:
        rm(machine, [word for word in rest if word != "-q"])
    if subcommand == "clean" and any(re.match(r"-\w*f|--force", word) for word in rest):
        return machine.note("delete", detail="git clean deletes the files that git does not track")
    try:
        use = use_of("git", arguments)
    except Unclear:
        if subcommand in (*_ADDING, "mv", *_DISCARDING):
            return _write(machine, subcommand, rest)
        raise
    machine.apply(use)
    if subcommand != "version" and not _repository(machine, "post-index-change") and subcommand == "diff":
        raise Unclear("outside a repository it compares folders")


def _init(machine: Machine, arguments: Sequence[str]) -> None:
    folder, *others = Arguments(arguments, "q|quiet b|initial-branch=").operands or ["."]
    machine.make_folders(folder)
    place, entry = machine.find(join(folder, ".git"), follow=False)
    if entry.exists or others:
        raise Unclear("there is a repository already")
    _note_repository(machine, machine.find(folder)[0], "create")
    machine.disk.changes[place] = Entry("folder", is_new=True)


def _write(machine: Machine, subcommand: str, arguments: Sequence[str]) -> None:
    if subcommand == "mv":
        mv(machine, arguments)
        machine.is_lost = True  # it fails on a file that is not tracked
    else:
        known, most = _ADDING.get(subcommand, ("", -1))
        try:
            given = Arguments(arguments, known)
            needed = _NEEDED.get(subcommand, "m" if subcommand == "tag" and given.has("a") else "")
            if len(given.operands) > most or (needed and not given.has(needed)):
                raise Unclear
        except Unclear:
            raise Unclear(f"in this form, {subcommand} may discard work or history") from None
        for path in given.operands if subcommand in ("add", "commit") else ():
            machine.read(path)
    _note_repository(machine, _repository(machine, "") or machine.here, "change")


def _note_repository(machine: Machine, top: str, kind: Kind) -> None:
    """git may add to its own folder, wherever the files beside that may be changed."""
    judged = machine.rules.judge(Finding(kind, top))
    machine.findings[replace(judged, path=join(top, ".git"))] = None


def _repository(machine: Machine, hook: str) -> str:
    """The top of the working tree, if there is one. Raises `Unclear` if it names programs, or has that hook, or any."""
    changes, here = machine.disk.changes, machine.here
    if any(basename(path) in ("HEAD", "config", "commondir") for path in changes):
        raise Unclear("an earlier step may have changed a repository's settings")
    while here in changes:
        if changes[here].real:
            raise Unclear("it runs in a folder that an earlier step copied or moved")
        if join(here, ".git") in changes:
            return here
        here = dirname(here)
    if join(here, ".git") in changes:
        return here
    listed = _ask(machine, here, "config", "--list", "--show-scope", "--name-only", "-z").split("\0")
    for scope, name in zip(listed[::2], listed[1::2], strict=False):
        if scope in ("local", "worktree") and not _INERT_SETTING.fullmatch(name):
            raise Unclear(f"the repository sets {name}, which may run a program")
    hooks, _, top = _ask(machine, here, "rev-parse", "--git-path", "hooks", "--show-toplevel").partition("\n")
    for name in machine.disk.names(machine.disk.resolve(here, hooks)) if hooks else ():
        if name == hook or not (hook or name.endswith(".sample")):
            raise Unclear(f"it may run the repository's {name} hook")
    return top.removesuffix("\n")


def _ask(machine: Machine, folder: str, *question: str) -> str:
    """Neither of the two questions makes git run anything else."""
    environment = machine.rules.environment
    outside = (
        path for path in machine.rules.search_path if not Path(folder, path).is_relative_to(machine.rules.workspace)
    )
    try:
        answer = subprocess.run(
            ["git", "--no-pager", "-C", folder, *question],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env={**environment, "PATH": ":".join(path for path in outside if path.startswith("/"))},
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unclear(f"its settings could not be read: {error}") from None
    if answer.returncode and question[0] == "config":
        raise Unclear("its settings could not be read")
    return os.fsdecode(answer.stdout)
