"""Which texts bear on an action: those that share its rarer words."""

import heapq
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

COMMON = 200
"""A word in more texts than this brings in only the latest, so that a query costs no more as texts are added."""


def words(text: str) -> set[str]:
    """Names such as `src/app.py` count both whole and in parts."""
    names = set(re.findall(r"\w+(?:[./-]\w+)*", text.lower()))
    return names.union(*(re.findall(r"[^\W_]+", name) for name in names))


class Ranking:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._sizes: list[int] = []
        for text in texts:
            self.add(text)

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, text: str) -> None:
        found = words(text)
        for word in found:
            self._holders[word].append(len(self._sizes))
        self._sizes.append(len(found))

    def best(self, query: str, count: int) -> list[int]:
        """Indices of the texts that share a word with `query`, best first. Ties go to the shorter, then the later."""
        postings = sorted((self._holders[word] for word in sorted(words(query)) if word in self._holders), key=len)
        scores: defaultdict[int, float] = defaultdict(float)
        for holders in postings:
            weight = math.log(1 + len(self) / len(holders))
            if len(holders) > COMMON:
                candidates = {*scores, *holders[-count:]}
                holders = [index for index in candidates if holders[bisect_right(holders, index) - 1] == index]
            for index in holders:
                scores[index] += weight
        return heapq.nlargest(count, scores, key=lambda index: (scores[index], -self._sizes[index], index))
