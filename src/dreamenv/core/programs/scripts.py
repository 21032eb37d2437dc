"""sed, awk and jq, whose arguments are programs of their own."""

import re
from collections.abc import Sequence

from dreamenv.core.programs.use import SOME_TEXT, Arguments, Unclear, Use


def _delimited(end: str) -> str:
    """A regular expression up to `end`. Versions of sed disagree about a delimiter in brackets, so that is refused."""
    return rf"(?:\\.|\[\^?\]?(?:\[:\w+:\]|(?!{end}|\[[:.=])[^\]\n])*+\]|(?!{end})[^\\\[\n])*+"


_ADDRESS = rf"(?:\d+(?:~\d+)?|[+~]\d+|\$|/{_delimited('/')}/I?)"
# All but the commands that touch files or run programs (e, r, R, w, W), and labels, whose end varies.
_SED_COMMAND = re.compile(
    rf"[\s;]*+(?:{_ADDRESS}(?:, *{_ADDRESS})?)? *!? *(?:\{{|[aic](?:\\.|[^\\\n])*+|(?:[}}=dDgGhHlnNpPxz]|[qQ]\d*"
    rf"|[sy](?P<end>[/|#,:@!%_~]){_delimited('(?P=end)')}(?P=end)(?:\\.|(?!(?P=end))[^\\\n])*+(?P=end)[gpiImM\d]*"
    r") *(?=[;}\n]|\Z))[\s;]*+",
    re.DOTALL,
)
_AWK_REACHES_OUT = re.compile(r"system|getline|ARG[VC]|ENVIRON|SYMTAB|extension|@(?:[a-zA-Z_ \t\\])|\\\n")
_AWK_PLAIN_PRINT = re.compile(r'(?:"(?:\\.|[^"\\\n])*+"|(?<=[\d)]) ?/|[^">|;}/#\\])*+[;}]')


def sed(arguments: Sequence[str]) -> Use:
    known = "n|quiet|silent E|r|regexp-extended s|separate u z|null-data e|expression= i|in-place?"
    given = Arguments(arguments, known)
    script = "\n".join(given.values("e") or given.operands[:1])
    files, position = given.operands[not given.has("e") :], 0
    while position < len(script):
        if SOME_TEXT in script or not (command := _SED_COMMAND.match(script, position)):
            raise Unclear("its script may write files or run commands")
        position = command.end()
    backup = "".join(given.values("i")[-1:])
    if not re.fullmatch(r"[\w.~-]*", backup):
        raise Unclear("its backup may go to another folder")
    return Use(edits=files, backup=backup) if given.has("i") else Use(reads=files)


def awk(arguments: Sequence[str]) -> Use:
    script, *files = Arguments(arguments, "F= v=", stop_at_operand=True).operands or [""]
    last_arrow = max(script.rfind(">"), script.rfind("|"))
    prints = (found.end() for found in re.finditer("print", script[: last_arrow + 1]))
    redirects = any(not _AWK_PLAIN_PRINT.match(script, start) for start in prints)
    if redirects or SOME_TEXT in script or _AWK_REACHES_OUT.search(script):
        raise Unclear("its script may write files or run commands")
    if any(file.startswith("/inet") for file in files):
        raise Unclear("it may open a connection")
    return Use(reads=files, repeats=not re.search("rand|time|PROCINFO", script))


def jq(arguments: Sequence[str]) -> Use:
    known = (
        "r|raw-output c|compact-output s|slurp n|null-input e|exit-status S|sort-keys R|raw-input j|join-output a C M"
        " tab indent= arg= argjson= slurpfile= rawfile="
    )
    given = Arguments(arguments, known)
    operands = given.operands
    for option, value in zip(arguments, arguments[2:], strict=False):
        if re.fullmatch(r"--(?:arg|argjson|slurpfile|rawfile)", option) and value.startswith("-"):
            raise Unclear(f"the second value of {option} looks like an option")
    if any(re.search(r"(?<![.\w])(?:env|ENV|import|include)\b|\0", operand) for operand in operands):
        raise Unclear("its filter may read the environment or other files")
    files = operands if given.has("slurpfile rawfile") else operands[1:]
    return Use(reads=files, repeats=not any("now" in operand for operand in operands))
