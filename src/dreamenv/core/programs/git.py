"""The git commands that only read, if the repository's settings name no program of their own."""

import re
from collections.abc import Sequence

from dreamenv.core.programs.use import SOME_TEXT, Arguments, Search, Unclear, Use, possible_files

_READS = (
    "annotate blame cat-file check-ignore cherry count-objects describe diff diff-tree for-each-ref grep log ls-files"
    " ls-tree merge-base name-rev rev-list rev-parse shortlog show show-branch show-ref status version whatchanged"
)
# No short option of those commands writes, and only grep's -O runs a program.
_LONG_OPTION = re.compile(
    r"--(?:|(?:no-)?(?:abbrev(?:-commit|-ref)?|color(?:-words|-moved)?|decorate|merges|patch|renames|prefix|notes)"
    r"|after|all|always|ancestry-path|author|before|branch(?:es)?|cached|cherry-pick|check|committer|contains|count"
    r"|date(?:-order)?|deleted|diff-filter|dirty|email|exclude-standard|exit-code|extended-regexp|files-with-matches"
    r"|find-(?:renames|copies)|first-parent|fixed-strings|follow|format|full-(?:history|name|tree)|git-dir|graph|grep"
    r"|heads|histogram|ignore-(?:all-space|blank-lines|case|space-change)|ignored|is-ancestor|is-inside-work-tree"
    r"|left-right|line-(?:number|porcelain)|long|max-(?:count|parents)|modified|name-(?:only|status)|no-commit-id"
    r"|no-ext-diff|not|numbered|(?:num|short|dir)?stat|oneline|others|parents|patience|porcelain|pretty|quiet|raw"
    r"|relative(?:-date)?|remotes|reverse|short|show-(?:toplevel|prefix|stash)|since|skip|sort|staged?|summary|tags"
    r"|topo-order|unified|until|untracked-files|verbose|verify|word-diff|no-walk|invert-grep|merge-base"
    r"|symbolic-full-name|absolute-git-dir|error-unmatch|unmerged|word-regexp|function-context|compact-summary)(?:=.*)?",
    re.DOTALL,
)
_LISTING = "l|list contains? merged? no-merged? points-at= sort= format= color? no-color column?"
_LISTING_FORMS = {
    "branch": f"{_LISTING} a|all r|remotes v|verbose show-current",
    "tag": f"{_LISTING} n?",
    "remote": "v|verbose",
    "config": "l|list get get-all get-regexp global local system show-origin show-scope",
}
_READING_VERBS = {"stash": ("list", "show"), "worktree": ("list",), "remote": ("get-url",), "reflog": ("show",)}


def split_git(arguments: Sequence[str]) -> tuple[list[str], str, list[str]]:
    """The folders given with -C, the subcommand, and its arguments."""
    given = Arguments(arguments, "C= P|no-pager no-optional-locks version", stop_at_operand=True)
    subcommand, *rest = ["version"] if given.has("version") else given.operands or [""]
    return given.values("C"), subcommand, rest


def git(arguments: Sequence[str]) -> Use:
    _, subcommand, rest = split_git(arguments)
    if any(SOME_TEXT in argument or re.search(r"%G|%\(\*?signature", argument) for argument in rest):
        raise Unclear("it may run another program")
    has_verb = bool(rest) and rest[0] in _READING_VERBS.get(subcommand, ())
    if has_verb or subcommand in _READS.split() or (subcommand == "reflog" and all(word[:1] == "-" for word in rest)):
        for word in rest:
            if (word[:2] == "--" and not _LONG_OPTION.fullmatch(word)) or re.match(r"-\w*O", word):
                raise Unclear(f"the option {word} is not one that is known to be harmless")
        if subcommand == "ls-files":
            return Use(lists=[Search(".")] if not any(re.search(r"\.\.|^[/:]|^--f", word) for word in rest) else ())
        named = [word.rpartition(":")[2] for word in possible_files(rest)]
        # Given a path outside the repository, diff compares folders as they are on disk.
        outside = subcommand == "diff" and any(re.match(r"/|(?:.*/)?\.\.(?:/|$)", word) for word in rest)
        return Use(
            reads=() if subcommand in ("check-ignore", "status") else named,
            searches=[Search(word) for word in rest if outside],
            repeats=subcommand != "count-objects",
        )
    if subcommand == "clean" and Arguments(rest, "n|dry-run d x X").has("n"):
        return Use()
    if subcommand in _LISTING_FORMS:
        given = Arguments(rest, _LISTING_FORMS[subcommand], stop_at_operand=subcommand == "config")
        asks = given.has("l contains merged no-merged get get-all get-regexp")
        is_key = subcommand == "config" and len(given.operands) == 1 and "." in given.operands[0]
        if not given.operands or is_key or asks:
            return Use()
    raise Unclear(f"'{subcommand}' is not known to be harmless in this form")
