"""Which programs only read, by their options and operands. The simulator and preflight both ask here.

It is an allow-list of GNU's and git's behaviour, and it needs only the standard library, so that a hook starts fast.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from dreamenv.core.programs.git import git
from dreamenv.core.programs.scripts import awk, jq, sed
from dreamenv.core.programs.searchers import find, grep, rg
from dreamenv.core.programs.use import SOME_TEXT, Arguments, Search, Unclear, Use, possible_files

MOVERS = {"cal", "date", "df", "free", "lscpu", "pgrep", "ps", "stat", "uptime", "w", "who"}
"""Reads whose answer moves by itself."""
LIST_READERS = ("du", "wc")
"""With --files0-from, their errors show what a file holds."""

# No option or operand makes a program in these lists write. The first show nothing of what a file holds.
_BLIND = (
    ": arch basename cal df dirname du echo expr factor false free getconf groups id locale ls lscpu nproc pgrep"
    " printenv ps pwd readlink realpath seq sleep stat tr true tty type uname uptime w wc whereis which who whoami"
)
_SHOWERS = (
    "b2sum cat cksum cmp column comm cut expand fmt fold head hexdump join md5sum nl numfmt od paste"
    " rev sha1sum sha256sum sha512sum strings sum tac tail unexpand"
)
_VERSIONED = (
    "awk bash cc clang cmake curl docker g++ gcc git gzip java jq make node npm perl pip pip3 python python3 ruby sed"
    " sqlite3 tar"
)
_SORT = (
    "b d f|ignore-case g|general-numeric-sort h|human-numeric-sort i M n|numeric-sort r|reverse s|stable u|unique z m"
    " V|version-sort c|check C R|random-sort k|key= t|field-separator= o|output="
)
_TREE = "a d f F i l p s h u g D r t C n J Q du dirsfirst noreport prune gitignore charset= filelimit= L= I= P="


def use_of(program: str, arguments: Sequence[str]) -> Use:
    """Raises `Unclear` for a program, an option or a script that is not known."""
    if is_blind(program):
        options = possible_options(arguments) if program in LIST_READERS else ()
        if any(re.match(f"--f|-{{0,2}}{SOME_TEXT}|.*{SOME_TEXT * 2}", option, re.DOTALL) for option in options):
            raise Unclear("it may take its paths from a file; put -- before paths that are known only when it runs")
        return Use(repeats=program != "sleep")
    if program in _SHOWERS.split():
        follows = program == "tail" and any(re.match(r"-\w*[fF]|--f", argument) for argument in arguments)
        return Use(reads=possible_files([word.removeprefix("@") for word in arguments]), repeats=not follows)
    if program in _VERSIONED.split() and list(arguments) == ["--version"]:
        return Use()
    if program not in _PROGRAMS:
        raise Unclear("what it does cannot be told from its arguments")
    return _PROGRAMS[program](arguments)


def possible_options(arguments: Sequence[str]) -> Sequence[str]:
    """Of du or wc: the words before a `--`, unless that may be an option's value."""
    for index, (before, word) in enumerate(pairwise(["", *arguments])):
        if word == "--" and not re.fullmatch(f"--.*|-.*[BdtX{SOME_TEXT}]", before, re.DOTALL):
            return arguments[:index]
    return arguments


def is_blind(program: str) -> bool:
    """Whether the program is harmless whatever its arguments turn out to be."""
    return program in _BLIND.split()


def on_files(command: Sequence[str], found: Sequence[Search]) -> Use:
    """A command that find or xargs runs, with `{}` for paths. Those may look like options, so few programs qualify."""
    program, *arguments = command or ["echo"]
    if program == "rm" and found:
        return Use(deletes=found)
    if is_blind(program) and program not in ("printenv", "ps"):  # those two can show credentials
        return use_of(program, arguments)
    plain = program in (*_SHOWERS.split(), "grep", "egrep", "fgrep") and all(
        word == "{}" or "{}" not in word for word in arguments
    )
    if not (plain and found):
        raise Unclear(f"it runs {program} on paths that are known only when it runs")
    use = use_of(program, arguments)
    searches = [*found, *(replace(scope, names=(), follows_links=True) for scope in found if use.searches)]
    return replace(use, searches=[*use.searches, *searches], lists=())


def _sort(arguments: Sequence[str]) -> Use:
    given = Arguments(arguments, _SORT)
    return Use(reads=given.operands, writes=given.values("o"), repeats=not given.has("R"))


def _in_and_out(known: str, stop_at_operand: bool = False) -> Callable[[Sequence[str]], Use]:
    def use(arguments: Sequence[str]) -> Use:
        operands = Arguments(arguments, known, stop_at_operand).operands
        if any(re.search(r"[*?\[{]", operand) for operand in operands):
            raise Unclear("a pattern may stand for its output file too")
        return Use(reads=operands[:1], writes=[path for path in operands[1:] if path != "-"])

    return use


def _only(known: str, shows: bool = False, most: int | None = None) -> Callable[[Sequence[str]], Use]:
    def use(arguments: Sequence[str]) -> Use:
        operands = Arguments(arguments, known).operands
        if most is not None and len(operands) > most:
            raise Unclear("with an operand it may change something")
        return Use(reads=operands if shows else ())

    return use


def _xxd(arguments: Sequence[str]) -> Use:
    if any(re.match(r"-[a-z]\D", argument) for argument in arguments):  # -ps is one option, not two
        raise Unclear("only its one-letter options are analysed")
    return _in_and_out("a b i p r u c= g= l= s=", stop_at_operand=True)(arguments)


def _diff(arguments: Sequence[str]) -> Use:
    return Use(searches=[Search(path, follows_links=True) for path in possible_files(arguments)])


def _date(arguments: Sequence[str]) -> Use:
    given = Arguments(arguments, "u|utc R|rfc-email I|iso-8601? rfc-3339= d|date= r|reference=")
    if not all(operand.startswith("+") for operand in given.operands):
        raise Unclear("it may set the clock")
    return Use()


def _syntax_check(arguments: Sequence[str]) -> Use:
    if len(arguments) != 2 or arguments[0] != "-n" or not re.fullmatch(r"[\w./][\w./-]*", arguments[1]):
        raise Unclear("what it does cannot be told from its arguments")
    return Use(reads=arguments[1:])


def _printf(arguments: Sequence[str]) -> Use:
    form = "".join([word for word in arguments[:2] if word != "--"][:1])
    if SOME_TEXT in form or re.search(r"^-v|%[^a-zA-Z%]*[hjlLtz]*n", form):
        raise Unclear("it may set a variable")
    return Use()


def _test(arguments: Sequence[str]) -> Use:
    # -v evaluates an array's subscript, which may hold a command. Unknown text before an operand might be -v.
    operator = r"-(?:eq|ne|[lg][te])|[!=]?=|\]"
    pairs = pairwise(arguments)
    if any((word in ("-v", "-R") or SOME_TEXT in word) and not re.fullmatch(operator, after) for word, after in pairs):
        raise Unclear("it may evaluate a variable")
    return Use()


def _tree(arguments: Sequence[str]) -> Use:
    # tree takes a value from the next argument even inside a bundle, so -Lo would write.
    if any(re.match(r"-[a-zA-Z]*(?:[IP].|L\D)", argument) for argument in arguments):
        raise Unclear("its options are bundled in a way that may write")
    return _only(_TREE)(arguments)


def _shuf(arguments: Sequence[str]) -> Use:
    given = Arguments(arguments, "n|head-count= i|input-range= e|echo o|output=")
    return Use(reads=given.operands, writes=given.values("o"), repeats=False)


_PROGRAMS: dict[str, Callable[[Sequence[str]], Use]] = {
    **dict.fromkeys(("awk", "gawk", "mawk"), awk),
    **dict.fromkeys(("grep", "egrep", "fgrep"), grep),
    **dict.fromkeys(("test", "["), _test),
    **dict.fromkeys(("zcat", "bzcat", "xzcat"), _only("f", shows=True)),
    **dict.fromkeys(("base32", "base64"), _only("d|decode w|wrap=", shows=True)),
    **dict.fromkeys(("bash", "sh"), _syntax_check),
    "bc": _only("l q", most=0),
    "date": _date,
    "diff": _diff,
    "file": _only("b|brief i|mime L h k s mime-type mime-encoding"),
    "find": lambda arguments: find(arguments, on_files),
    "git": git,
    "hostname": _only("s", most=0),
    "jq": jq,
    "printf": _printf,
    "rg": rg,
    "sed": sed,
    "shuf": _shuf,
    "sort": _sort,
    "tree": _tree,
    "uniq": _in_and_out("c|count d|repeated D u|unique i|ignore-case z f|skip-fields= s|skip-chars= w|check-chars="),
    "xxd": _xxd,
}
