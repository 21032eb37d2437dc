"""Tasks about a SWE world's files, which its file tools answer exactly."""

import re
from collections.abc import Mapping
from dataclasses import replace
from random import Random

from pydantic import JsonValue

from dreamenv.build.fiction.names import Names
from dreamenv.build.vary.drafts import Draft
from dreamenv.build.vary.questions import answered, ended, untold
from dreamenv.build.vary.sources import MAX_FILE, SETTING, Source, reading, settings
from dreamenv.build.vary.trails import Trail, columns, entries, is_leaf, leaves
from dreamenv.build.vary.wording import label, literal, say

_DEFINITION = re.compile(r"(?m)^[ \t]*(?:async |export |pub )*(?:def|class|function|func|fn) (\w{3,60})")


def searched(source: Source, files: Mapping[str, str], random: Random) -> Trail | None:
    """A trail that starts from a file which has to be found first."""
    rows = entries(source.value)
    values = [cell for cells in columns(rows).values() for cell in cells] if rows else leaves(source.value).values()
    if not (plain := [value for value in values if isinstance(value, str) and re.fullmatch(r"\w{5,}", value)]):
        return None
    text = random.choice(plain)
    if sum(text.casefold() in content.casefold() for content in files.values()) != 1:
        return None
    grep = Trail(shape=("grep_search",), actions=(_call("grep_search", pattern=text),))
    return grep.on(source.value, say(random, "search", text=literal(text)), source.tool, [source], source.path)


def definition(files: Mapping[str, str], random: Random) -> Draft | None:
    path = random.choice(list(files))
    if not (found := list(_DEFINITION.finditer(files[path]))):
        return None
    match = random.choice(found)
    name, line = match[1], files[path].count("\n", 0, match.start()) + 1
    if sum(_DEFINITION.findall(text).count(name) for text in files.values() if name in text) != 1:
        return None
    kind = random.choice(("defined", "line"))
    grep = Trail(shape=("grep_search",), actions=(_call("grep_search", pattern=rf"{match[0].strip()}\b"),))
    trail = grep.on(None, say(random, kind, name=literal(name), path=literal(path)), kind, (), f"{path}:{line}:")
    return answered(trail, line, random) if kind == "line" else answered(trail, path, random, "as path")


def edit(files: Mapping[str, str], names: Names, random: Random) -> Draft | None:
    """Code is left alone, since a change made at random would break it."""
    editable = [path for path in files if re.search(r"\.(?:md|txt|csv|log|conf|cfg|ini|properties)$", path)]
    if not editable or len(text := files[path := random.choice(editable)]) > MAX_FILE or not text.endswith("\n"):
        return None
    lines = text.split("\n")[:-1]
    line = random.choice(lines)
    if "\r" in text or not is_leaf(line) or text.count(f"{line}\n") != 1:
        return None
    old, told = f"{line}\n", {"path": literal(path), "text": literal(line)}
    if (setting := SETTING.fullmatch(line)) and setting[1] in settings(text) and not path.endswith((".md", ".txt")):
        value = str(random.randint(2, 9_999)) if setting[3].isdigit() else names.word().lower()
        kind, new = "set", f"{line[: setting.start(3)]}{value}\n"
        told |= {"field": literal(setting[1]), "value": literal(value)}
    elif path.endswith((".md", ".txt")) and text.count(f"{lines[-1]}\n") == 1 and random.random() < 0.6:
        added = f"- Ask {names.word()} about {names.word()}"
        kind, old, new = "append", f"{lines[-1]}\n", f"{lines[-1]}\n{added}\n"
        told |= {"text": literal(added)}
    else:
        kind, new = "remove", ""
    actions = reading(path), _call("edit", file_path=path, old_string=old, new_string=new)
    trail = Trail(None, (say(random, kind, **told),), ("edit", kind), actions)
    return _leaving(trail, path, text.replace(old, new), say(random, "only"))


def note(trail: Trail, names: Names, random: Random) -> Draft | None:
    """Look something up, and write it down."""
    if not (fields := untold(trail)):
        return None
    (field, value), path = random.choice(fields), f"{names.word().lower()}.txt"
    trail = trail.on(None, say(random, "note", field=label(field), path=literal(path)), "note", (), value)
    write = _call("write_file", file_path=path, content=f"{value}\n")
    return _leaving(replace(trail, actions=(*trail.actions, write)), path, str(value))


def _leaving(trail: Trail, path: str, text: str, form: str = "") -> Draft:
    check = {"state": {"read": reading(path), "equals": text}}
    return ended(trail, [check], form=form, confirmations={len(trail.actions) - 1: reading(path)})


def _call(tool: str, **arguments: JsonValue) -> JsonValue:
    return {"name": tool, "arguments": arguments}
