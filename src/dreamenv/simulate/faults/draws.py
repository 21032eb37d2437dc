"""When faults are due. That depends on the seed and the episode's own calls, and on nothing else."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from math import inf
from typing import Self

from dreamenv.core.faults import Fault
from dreamenv.core.trajectory import Action, Turn, digest
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.simulate.faults.fit import selects, suits


@dataclass(frozen=True)
class Due:
    fault: Fault
    """Narrowed to fire at this call alone."""
    luck: str
    """Seeds whatever else is left to chance. The narrowed fault has the same."""


class Draws:
    def __init__(self, faults: Sequence[Fault], seed: int, domain: Domain, tools: Mapping[str, Tool]) -> None:
        self._faults, self._seed, self._domain, self._tools = faults, seed, domain, tools
        # Not by place in the list, nor by rate: other faults change nothing, and a higher rate only adds firings.
        self._names = [digest(f.kind, f.tool, f.arguments, f.pattern, f.message, f.size) for f in faults]
        self._repeats: Counter[str] = Counter()
        self._selected: Counter[tuple[int, str | None]] = Counter()
        """Calls so far by fault and tool, and under None, with any tool."""
        self._left: dict[int, float] = {}
        """How many more calls each fault that has begun will last."""

    def due(self, action: Action) -> list[Due]:
        """What would fire if this were the next call."""
        due, tool = [], action.name if self._domain.calls_tools else ""
        for index, fault in self._selecting(action):
            is_remedy = fault.until and selects(fault.until, action, self._domain)
            if (self._left.get(index) or self._begins(index, action)) and not is_remedy:
                burst = 1 if fault.kind == "expired" else None
                once = {"rate": None, "nth": self._selected[index, tool] + 1, "burst": burst, "until": None}
                due.append(Due(fault.model_copy(update={"tool": tool or None, **once}), self._luck(fault.kind, action)))
        return due

    def count(self, turn: Turn) -> None:
        action = turn.action
        for index, fault in self._selecting(action):
            if not self._left.get(index) and self._begins(index, action):
                self._left[index] = fault.burst or (inf if fault.until or fault.kind == "expired" else 1)
            self._left[index] = max(self._left.get(index, 0) - 1, 0)
            self._selected[index, None] += 1
            self._selected[index, action.name if self._domain.calls_tools else ""] += 1
        self._repeats[self._domain.key(action)] += 1
        if (truth := turn.truth) and not truth.observation.is_error:
            for index, fault in enumerate(self._faults):
                if fault.until and selects(fault.until, action, self._domain):
                    self._left[index] = 0

    def copy(self) -> Self:
        twin = copy(self)
        twin._repeats, twin._selected, twin._left = self._repeats.copy(), self._selected.copy(), self._left.copy()
        return twin

    def _selecting(self, action: Action) -> Iterator[tuple[int, Fault]]:
        for index, fault in enumerate(self._faults):
            if selects(fault, action, self._domain) and suits(fault.kind, action, self._domain, self._tools):
                yield index, fault

    def _begins(self, index: int, action: Action) -> bool:
        fault = self._faults[index]
        if fault.rate is not None:
            return int(self._luck(self._names[index], action), 16) < fault.rate * 2**128
        return fault.nth in (None, self._selected[index, None] + 1)

    def _luck(self, purpose: str, action: Action) -> str:
        key = self._domain.key(action)
        return digest(self._seed, purpose, key, self._repeats[key])
