"""A domain from a user's YAML file. It is data, so opening someone else's world runs none of their code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dreamenv.core.trajectory import Action, Record, Version
from dreamenv.core.world import Tool
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains.base import Domain, Effect


class DomainFile(Record):
    version: Version = 1
    name: str
    prompt: str
    language: str = ""
    has_screen: bool = False
    reads: re.Pattern[str] | None = None
    volatile: re.Pattern[str] | None = None


@dataclass(frozen=True)
class PatternDomain(Domain):
    reads: re.Pattern[str] | None = None
    volatile: re.Pattern[str] | None = None

    def effect(self, action: Action, tools: Mapping[str, Tool], before: str, after: str) -> Effect:
        if not (self.reads and self.reads.fullmatch(action.text.strip())):
            return Effect.WRITE
        return Effect.VOLATILE if self.volatile and self.volatile.search(action.text) else Effect.READ


def read_domain(path: Path) -> Domain:
    file = read_yaml(DomainFile, path)
    return PatternDomain(**{**file.model_dump(exclude={"version"}), "prompt": path.parent / file.prompt})
