"""An explorer that researches a few pages: it searches, opens results, takes notes and sometimes misses."""

import re
from collections.abc import Sequence
from random import Random

from pydantic import JsonValue

from dreamenv.core.trajectory import Action, Turn
from dreamenv.domains.search import RESULT, Page

_WORD = re.compile(r"[^\W\d_]{4,20}")
_LINE = re.compile(r"^\w.{20,160}", re.M)


class SearchExplorer:
    def __init__(self, pages: Sequence[Page], seed: int) -> None:
        self._pages, self._random = pages, Random(seed)
        self._notes: list[str] = []

    async def act(self, screen: str, turns: Sequence[Turn]) -> Action | JsonValue:
        if not turns:
            return self._search()
        last, roll = turns[-1], self._random.random()
        if roll < 0.1:
            return self._miss()
        urls = [result["url"] for result in RESULT.finditer(last.observation.text)]
        if last.action.name == "web_search" and urls and roll < 0.75:
            own = {page.url for page in self._pages}
            weights = [(4 if url in own else 1) / rank for rank, url in enumerate(urls, 1)]
            return _call("web_extractor", url=self._random.choices(urls, weights)[0])
        if last.action.name == "web_extractor" and not last.observation.is_error and roll < 0.55:
            return self._note(last.observation.text)
        changed = last.action.arguments.get("operation") in ("add", "update", "remove", "remove_all")
        if (changed and roll < 0.6) or (self._notes and roll > 0.85):
            return self._use_notes(may_remove=not changed)
        return self._search()

    def _query(self) -> str:
        page = self._random.choice(self._pages)
        words = _WORD.findall(page.title if self._random.random() < 0.2 else page.text[:20_000]) or [page.title]
        first = self._random.randrange(len(words))
        return " ".join(words[first : first + self._random.randint(1, 5)])

    def _search(self) -> JsonValue:
        if self._random.random() < 0.15:
            return _call("web_search", queries=[self._query() for _ in range(self._random.randint(2, 3))])
        query = self._query()
        return _call("web_search", query=self._random.choice((query, query, query.lower(), f'"{query}"', f"{query}?")))

    def _note(self, text: str) -> JsonValue:
        line = self._random.choice(_LINE.findall(text) or [text[:100]])
        if self._notes and self._random.random() < 0.25:
            return _call("dict_memory", operation="update", dict={self._random.choice(self._notes): line})
        key = "_".join(_WORD.findall(line.lower())[:2]) or "note"
        self._notes += [key] * (key not in self._notes)
        return _call("dict_memory", operation="add", dict={key: line})

    def _use_notes(self, may_remove: bool) -> JsonValue:
        operation = self._random.choice(
            ["retrieve", "retrieve_all"] * 2 + ["remove", "remove", "remove_all"] * may_remove
        )
        if operation == "remove_all":
            self._notes.clear()
        if operation.endswith("_all") or not self._notes:
            return _call("dict_memory", operation="remove_all" if operation == "remove_all" else "retrieve_all")
        key = self._random.choice(self._notes)
        if operation == "remove":
            self._notes.remove(key)
        return _call("dict_memory", operation=operation, key_list=[key])

    def _miss(self) -> JsonValue:
        word, url = self._query().split()[0].lower(), self._random.choice(self._pages).url
        misses = (
            _call("web_search", query=word[:2] + word[:1:-1] + "q"),
            _call("web_search", query=f"{word[::-1]}z {self._random.randint(10**5, 10**6)}"),
            _call("web_search", q=word),
            _call("web_extractor", url=url.rpartition(".")[0]),
            _call("web_extractor", url=f"{url.rpartition('/')[0]}/{word}.html"),
            _call("dict_memory", operation="retrieve", key_list=[word]),
            _call("dict_memory", operation="add"),
        )
        return self._random.choice(misses)


def _call(name: str, /, **arguments: JsonValue) -> JsonValue:
    return {"name": name, "arguments": arguments}
