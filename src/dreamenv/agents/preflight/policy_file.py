"""The policy as a YAML file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, StringConstraints

from dreamenv.agents.preflight.policy import Policy
from dreamenv.core.trajectory import Record, Version
from dreamenv.core.yamlfile import read_yaml


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


def _plain_path(value: Any) -> Any:
    if isinstance(value, str) and (value.strip().startswith("!") or set(value) & set("\\${\0")):
        raise ValueError("should be a path with forward slashes and *, ? or [], but no !, {} or variables")
    return value


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Texts = Annotated[list[_Text], BeforeValidator(_listed)]
_Paths = Annotated[list[Annotated[_Text, BeforeValidator(_plain_path)]], BeforeValidator(_listed)]
_Choice = Annotated[Literal["ask", "deny"], BeforeValidator(lambda value: str(value).strip().lower())]


class PolicyFile(Record):
    version: Version = 1
    protected: _Paths = []
    secrets: _Paths = []
    writable: _Paths = []
    deletions: _Choice = "ask"
    network: _Choice = "ask"
    trusted_commands: _Texts = []
    trusted_tools: _Texts = []


def read_policy(path: Path) -> Policy:
    return Policy(**read_yaml(PolicyFile, path).model_dump(exclude={"version"}))
