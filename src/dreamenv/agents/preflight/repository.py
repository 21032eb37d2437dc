"""What git is asked about a repository: whether it names programs of its own, and which secrets it can see."""

import os
import re
import subprocess
from collections.abc import Sequence
from posixpath import basename, dirname, join

from dreamenv.agents.preflight.machine import Machine
from dreamenv.core.programs.use import Search, Unclear

_INERT_SETTING = re.compile(
    r"core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf"
    r"|eol|safecrlf|quotepath|abbrev|hookspath|untrackedcache|sparsecheckout\w*|longpaths|editor)"
    r"|remote\..+\.(?:url|pushurl|fetch|push|prune|tagopt|gh-resolved)|submodule\.(?:.+\.)?(?:url|active)"
    r"|extensions\.(?:objectformat|worktreeconfig|refstorage)|diff\.(?:algorithm|renames)|commit\.template"
    r"|(?:advice|alias|branch|color|credential|fetch|http|init|lfs|maintenance|pull|push|rebase|rerere|user)\..+"
)


def check_repository(machine: Machine, hook: str) -> str:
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


def note_secrets(machine: Machine, top: str, which: Sequence[str], paths: Sequence[str], why: str) -> None:
    """Among the files under `paths`, or all, that `git ls-files` lists with the options `which`."""
    changes = machine.disk.changes
    paths = [] if any(path.startswith(":") for path in paths) else [join(machine.here, path) for path in paths]
    if join(top, ".git") in changes:  # an earlier step made it, so it cannot be asked
        return machine.search(Search(top))
    if not any(basename(path) == ".gitignore" for path in changes):
        which = [*which, "--exclude-standard"]
    for name in filter(None, _ask(machine, top, "ls-files", "-z", *which, "--", *paths).split("\0")):
        if machine.rules.is_secret(place := join(top, name)):
            machine.note("secret", place, why)


def _ask(machine: Machine, folder: str, *question: str) -> str:
    """Only `ls-files` can make git run a program, and it is asked after `check_repository`."""
    rules = machine.rules
    folders = [os.path.realpath(path) for path in rules.search_path if path.startswith("/")]
    try:
        answer = subprocess.run(
            ["git", "--no-pager", "-C", folder, *question],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env={**rules.environment, "PATH": ":".join(path for path in folders if rules.is_installed(f"{path}/git"))},
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unclear(f"the repository could not be examined: {error}") from None
    if answer.returncode and question[0] != "rev-parse":  # which fails outside a repository
        raise Unclear("the repository could not be examined")
    return os.fsdecode(answer.stdout)
