"""Guessing the next tokens: whatever followed the same tokens earlier in the context."""

from collections import defaultdict

MAX_DRAFT = 96
MAX_MATCH = 48
CANDIDATES = 32


class Drafter:
    def __init__(self, prompt: list[int]) -> None:
        self.context: list[int] = []
        self._after: defaultdict[int, list[int]] = defaultdict(list)
        self._after_pair: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        self.extend(prompt)

    def extend(self, tokens: list[int]) -> None:
        context = self.context
        for token in tokens:
            if len(context) >= 2:
                self._after[context[-1]].append(len(context))
                self._after_pair[context[-2], context[-1]].append(len(context))
            context.append(token)

    def draft(self, boldness: float) -> list[int]:
        """A longer match earns a longer draft, since a wrong token costs time too."""
        context = self.context
        if len(context) < 2:
            return []
        places = self._after_pair.get((context[-2], context[-1])) or self._after.get(context[-1])
        if not places:
            return []
        matched, place = max((self._matched(place), place) for place in places[-CANDIDATES:])
        return context[place : place + min(int(boldness * matched), MAX_DRAFT)]

    def _matched(self, place: int) -> int:
        length = 1
        while length < min(place, MAX_MATCH) and self.context[place - 1 - length] == self.context[-1 - length]:
            length += 1
        return length
