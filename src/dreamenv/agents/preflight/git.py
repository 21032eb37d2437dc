"""git, whose settings and hooks can make any of its commands run a program."""

import re
from collections.abc import Sequence
from dataclasses import replace
from posixpath import join

from dreamenv.agents.preflight.disk import Entry
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.repository import check_repository, note_secrets
from dreamenv.agents.preflight.verdict import Finding, Kind
from dreamenv.agents.preflight.writers import mv, rm
from dreamenv.core.programs import use_of
from dreamenv.core.programs.git import split_git
from dreamenv.core.programs.use import Arguments, Unclear

_REMOTE = {"clone", "fetch", "ls-remote", "pull", "push", "send-email", "submodule"}
_DISCARDING = {"clean", "rebase", "reset", "restore", "stash", "filter-branch", "gc", "prune", "rm"}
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
_PATCH = re.compile(r"-[a-zA-Z]*[pucULvW].*|--(?:patch|unified|word-diff|color-words|check|verbose|function-context).*")
_SUMMARY = re.compile(r"-s|--(?:(?:num|short|dir)?stat|name-only|name-status|no-patch|quiet)(?:=.*)?")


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
    if subcommand != "version" and (top := check_repository(machine, "post-index-change")):
        _check_shown(machine, top, subcommand, rest)
    elif subcommand == "diff":
        raise Unclear("outside a repository it compares folders")


def _check_shown(machine: Machine, top: str, subcommand: str, arguments: Sequence[str]) -> None:
    """A patch or a search prints files that the command does not name."""
    split = [*arguments, "--"].index("--")
    words, paths = [word for word in arguments[:split] if word[:1] != "-"], list(arguments[split + 1 :])
    if subcommand == "show" and arguments and all(re.match(r"(?!-)[\w/~^.-]*:[^/]", word) for word in arguments):
        for path in (word.rpartition(":")[2] for word in arguments):
            machine.read(path if path.startswith(("./", "../")) else join(top, path), elsewhere=True)
        return
    if subcommand in ("diff", "show"):
        shows = any(map(_PATCH.fullmatch, arguments)) or not any(map(_SUMMARY.fullmatch, arguments[:split]))
    elif subcommand in ("log", "reflog", "whatchanged", "diff-tree", "stash", "status"):
        shows = any(_PATCH.fullmatch(word) for word in arguments if subcommand != "status" or "v" in word)
    else:
        shows = subcommand in ("grep", "cat-file")
    if shows:
        has_revision = any("--" in arguments or not machine.find(word)[1].exists for word in words)
        is_unstaged = subcommand == "diff" and not (has_revision or {"--cached", "--staged"} & set(arguments))
        which = ["--modified"] if is_unstaged else ["--cached"]
        note_secrets(machine, top, which, paths, "it may hold a secret, and git tracks it")


def _init(machine: Machine, arguments: Sequence[str]) -> None:
    folder, *others = Arguments(arguments, "q|quiet b|initial-branch=").operands or ["."]
    machine.make_folders(folder)
    place, entry = machine.find(join(folder, ".git"), follow=False)
    if entry.exists or others:
        raise Unclear("there is a repository already")
    _note_repository(machine, machine.find(folder)[0], "create")
    machine.disk.changes[place] = Entry("folder", is_new=True)


def _write(machine: Machine, subcommand: str, arguments: Sequence[str]) -> None:
    added = None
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
        added = given.operands if subcommand == "add" else None
    top = check_repository(machine, "")
    if top and added is not None:
        note_secrets(machine, top, ["--others"], added, "it may hold a secret, and git does not ignore it")
    _note_repository(machine, top or machine.here, "change")


def _note_repository(machine: Machine, top: str, kind: Kind) -> None:
    """git may add to its own folder, wherever the files beside that may be changed."""
    judged = machine.rules.judge(Finding(kind, top))
    machine.findings[replace(judged, path=join(top, ".git"))] = None
