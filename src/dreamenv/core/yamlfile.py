"""YAML that holds only JSON's types, so `no`, `007` and `2024-05-01` stay the text they look like."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from dreamenv.core.errors import InputError
from dreamenv.core.files import Location, M, read_text, validate

MAX_DEPTH = 100
MAX_ALIASED = 10_000_000
"""Values and characters that aliases may add to a document."""
MAX_VALUES = 2_000_000
"""Each takes about 500 bytes while it is read."""

_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(?:0|[1-9][0-9]{0,30})",
    "float": r"-?(?:0|[1-9][0-9]*)\.[0-9]+(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{form})\Z")) for tag, form in _SCALARS.items()]
    }
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: constructor
        for tag, constructor in yaml.CSafeLoader.yaml_constructors.items()
        if tag is None or tag.rpartition(":")[2] in ("str", "seq", "map", *_SCALARS)
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        text = text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair; YAML cannot
        # Only double quotes keep the rarer line breaks exactly.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        is_number = re.fullmatch(_SCALARS["float"], text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, "'" if is_number else style)


_Dumper.add_representer(str, _Dumper.represent_text)


def parse_yaml(text: str) -> Any:
    """Raises `yaml.YAMLError` or `ValueError`."""
    _check_limits(text)
    try:
        return yaml.load(text, _Loader)
    except LookupError:  # as in `!!bool maybe`
        raise ValueError("a value does not fit its tag") from None


def read_yaml(model: type[M], path: Path) -> M:
    text = read_text(path)
    try:
        data = parse_yaml(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
        near = "".join(text.split("\n", line)[max(line - 2, 0) : line])
        unseen = " There is a no-break space on or before this line." * ("\xa0" in near)
        raise InputError(f"{path}:{line}: not valid YAML: {error.problem}{began}.{unseen}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: should hold 'field: value' lines.")
    return validate(model, data, lambda location: place_in(path, location))


def dump_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def place_in(path: Path, location: Location) -> str:
    """`path:line` for a field, or for the nearest thing that holds it."""
    node, line = yaml.compose(read_text(path), _Loader), 0
    for step in location:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
    return f"{path}:{line + 1}"


@dataclass
class _Collection:
    anchor: str | None
    start: int
    """The document's size when it was opened."""
    tallest: int = 0


def _check_limits(text: str) -> None:
    """Measure the document from its events, before anything recurses into it or expands an alias."""
    anchored: dict[str | None, tuple[int, int]] = {}  # the size and the height of each
    opened: list[_Collection] = []
    size = aliased = values = 0
    for event in yaml.parse(text, _Loader):
        values += isinstance(event, yaml.NodeEvent)
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchored[event.anchor] = 0, MAX_DEPTH + 1  # an alias inside it would nest without end
            opened.append(_Collection(event.anchor, size))
            size += 10
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = opened.pop()
            anchored[closed.anchor] = size - closed.start, (height := closed.tallest + 1)
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = len(event.value) + 10, 0
            size += len(event.value) + 10
        elif isinstance(event, yaml.AliasEvent):
            added, height = anchored.get(event.anchor, (0, 0))
            size, aliased = size + added, aliased + added
        if height and opened:
            opened[-1].tallest = max(opened[-1].tallest, height)
        if len(opened) + height > MAX_DEPTH:
            problem = f"it nests over {MAX_DEPTH} deep"
        elif aliased > MAX_ALIASED:
            problem = "its aliases expand too far"
        elif values > MAX_VALUES:
            problem = f"it holds over {MAX_VALUES:,} values"
        else:
            continue
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]
