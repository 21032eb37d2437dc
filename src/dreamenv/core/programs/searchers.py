"""grep, rg and find, which walk folders."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from dreamenv.core.programs.use import SOME_TEXT, Arguments, Search, Unclear, Use

_MATCHING = (
    "e|regexp= f|file= i|ignore-case v|invert-match w|word-regexp x|line-regexp c|count l|files-with-matches"
    " n|line-number o|only-matching q|quiet H|with-filename F|fixed-strings P|perl-regexp|pcre2 a|text b|byte-offset"
    " m|max-count= A|after-context= B|before-context= C|context= color|colour? line-buffered null V|version help"
)
_GREP = (
    f"{_MATCHING} r|recursive R|dereference-recursive E|extended-regexp G h|no-filename s|no-messages I T U Z z"
    " L|files-without-match include= exclude= exclude-dir= binary-files= no-group-separator 0 1 2 3 4 5 6 7 8 9"
)
_RG = (
    f"{_MATCHING} S|smart-case s|case-sensitive N|no-line-number I|no-filename L|follow u .|hidden U|multiline p 0"
    " g|glob= iglob= t|type= T|type-not= d|max-depth= M|max-columns= r|replace= sort= files files-without-match json"
    " no-ignore heading no-heading column vimgrep stats count-matches trim no-messages type-list multiline-dotall"
)
_FIND_ALONE = re.compile(
    r"[()!,]|-(?:a|and|o|or|not|print0?|ls|prune|quit|empty|depth|xdev|mount|true|false|readable|writable|executable"
    r"|nouser|nogroup|daystart)"
)
_FIND_WITH_VALUE = re.compile(
    r"-(?:i?(?:l?name|path|wholename|regex)|regextype|x?type|m(?:ax|in)depth|size|perm|user|group|[ug]id|links|inum"
    r"|[acm](?:min|time)|[ac]?newer|newer[acm][acmt]|samefile|printf)"
)

OnFiles = Callable[[Sequence[str], Sequence[Search]], Use]


def grep(arguments: Sequence[str]) -> Use:
    given = Arguments(arguments, _GREP)
    # Which of --include and --exclude wins depends on their order, so together they narrow nothing.
    names = () if given.has("exclude") else tuple(given.values("include"))
    skips = () if given.has("include") else tuple(given.values("exclude"))
    scope = Search(".", names, skips + tuple(f"{name}/" for name in given.values("exclude-dir")))
    return _matching(given, replace(scope, follows_links=given.has("R")), given.has("r R"))


def rg(arguments: Sequence[str]) -> Use:
    given = Arguments(arguments, _RG)
    scope = Search(".", follows_links=given.has("L"))
    if given.has("files"):
        return Use(lists=[replace(scope, root=root) for root in given.operands or ["."]])
    return _matching(given, scope, True)


def _matching(given: Arguments, scope: Search, recursive: bool) -> Use:
    patterns = given.values("e") if given.has("e f") else given.operands[:1]
    paths = given.operands[not given.has("e f") :]
    if not recursive:
        return Use(reads=[*paths, *given.values("f")], lists=[Search(path) for path in paths if given.has("l")])
    scopes = [replace(scope, root=path) for path in paths or ["."]]
    found = () if given.has("v f") else needles(patterns)
    searches = [replace(scope, needles=found) for scope in scopes]
    return Use(reads=given.values("f"), searches=searches, lists=scopes if given.has("l") else ())


def needles(patterns: Sequence[str]) -> tuple[str, ...]:
    """Texts of which any match holds one, in each of grep's dialects. Empty if that cannot be told."""
    whole = "\n".join(patterns)
    branches = re.split(r"\\?\||\n", whole)
    if re.search(r"[\0\x80-\U0010ffff]", whole):
        return ()
    if re.search(r"[\[{?]|\)\W*[*+]|[*+]\\?[*+]|\\[^\WbBdsSwW]", whole):  # then only how each branch starts is sure
        found = ["".join(re.findall(r"^(?:\^|\\b)?((?:[\w =:,/-](?!\\?[*+?{]))*)", part)).lower() for part in branches]
    else:
        found = [max(re.split(r"\\.\*?|.\*|[^\w =:,/-]", part), key=len).lower() for part in branches]
    return tuple(found) if all(found) else ()


def find(arguments: Sequence[str], on_files: OnFiles) -> Use:
    if any(SOME_TEXT in argument for argument in arguments):
        raise Unclear("an argument is known only when it runs")
    flags = list(takewhile(lambda word: word in ("-H", "-L", "-P"), arguments))
    roots = list(takewhile(lambda word: not re.match(r"-|[(!]$", word), arguments[len(flags) :]))
    words = iter(arguments[len(flags) + len(roots) :])
    narrows = not {"-o", "-or", ",", "("} & set(arguments)
    scopes = [Search(root, follows_links="-L" in flags) for root in roots or ["."]]
    uses: list[Use] = []
    printed, previous = scopes, ""
    for word in words:
        if word == "-delete":
            uses.append(Use(deletes=scopes))
        elif word == "-exec":
            command: list[str] = []
            for part in words:
                if part == ";" or (part == "+" and command[-1:] == ["{}"]):
                    break
                command.append(part)
            uses.append(on_files(command, scopes))
        elif _FIND_WITH_VALUE.fullmatch(word):
            value = next(words, "")
            if word == "-name" and narrows and previous not in ("!", "-not"):
                scopes = [replace(scope, names=(value,)) for scope in scopes]
        elif not _FIND_ALONE.fullmatch(word):
            raise Unclear(f"{word} is not a test or action that is known to be harmless")
        previous = word
    if not {"-print", "-print0"} & set(arguments[:-1]):
        printed = scopes
    return Use(
        reads=[path for use in uses for path in use.reads],
        searches=[search for use in uses for search in use.searches],
        deletes=[search for use in uses for search in use.deletes],
        lists=() if uses or {"-printf", "-ls"} & set(arguments) else printed,
    )
