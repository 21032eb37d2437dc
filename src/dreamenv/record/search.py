"""A real search engine over a set of documents, with the search domain's three tools."""

import json
import re
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from pydantic import JsonValue

from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import World
from dreamenv.domains import find_domain
from dreamenv.domains.contract import refusal
from dreamenv.record.pages import Page

RESULTS = 10
MAX_QUERIES = 10
MAX_WORDS = 64
MAX_PAGE_CHARACTERS = 20_000
MAX_STATE_CHARACTERS = 30_000

_WORD = re.compile(r"[^\W_]+")
_OPERATIONS = ("add", "update", "retrieve", "remove", "retrieve_all", "remove_all")


class Index:
    """Pages ranked by BM25. It never changes, so episodes can share one."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self.pages = list(pages)
        self._by_address = {_address(page.url): page for page in pages}
        self._database = sqlite3.connect(":memory:")
        self._database.execute("CREATE VIRTUAL TABLE pages USING fts5(title, text, tokenize='porter unicode61')")
        rows = ((number, page.title, page.text) for number, page in enumerate(pages))
        self._database.executemany("INSERT INTO pages(rowid, title, text) VALUES (?, ?, ?)", rows)

    def search(self, query: str, count: int = RESULTS) -> list[tuple[Page, str]]:
        """The best pages with any of the query's words, each with a snippet."""
        # Only quoted words reach FTS5, so nothing in a query is read as its syntax.
        words = [f'"{word}"' for word in dict.fromkeys(_WORD.findall(query.lower()))][:MAX_WORDS]
        if not words:
            return []
        found = self._database.execute(
            "SELECT rowid, snippet(pages, 1, '', '', '...', 28) FROM pages"
            " WHERE pages MATCH ? AND rank MATCH 'bm25(4, 1)' ORDER BY rank LIMIT ?",
            (" OR ".join(words), count),
        )
        return [(self.pages[number], " ".join(snippet.split())[:300]) for number, snippet in found]

    def open(self, url: str) -> Page | None:
        return self._by_address.get(_address(url))

    def around(self, page: Page) -> list[Page]:
        """`page`, those most like it, and then others: as many as a trajectory's state has room for."""
        chosen, room = [], MAX_STATE_CHARACTERS
        alike = [found for found, _ in self.search(f"{page.title} {page.text[:1_000]}", 30)]
        for candidate in dict.fromkeys([page, *alike, *self.pages[:300]]):
            if (size := len(candidate.url + candidate.title + candidate.date + _extract(candidate))) <= room:
                chosen.append(candidate)
                room -= size
        return chosen

    def start(self, shown: Sequence[Page]) -> World:
        others = len(self.pages) - len(shown)
        extent = f"There are {others} pages besides those" if others else "The only pages are those"
        return World(
            domain="search",
            description=f"A search engine over one site. {extent} in the initial state.",
            state={page.url: {"title": page.title, "date": page.date, "text": _extract(page)} for page in shown},
        )

    def close(self) -> None:
        self._database.close()


class SearchEnvironment:
    def __init__(self, index: Index) -> None:
        self._index, self._domain = index, find_domain("search")
        self._memory: dict[str, JsonValue] = {}

    async def reset(self) -> str:
        self._memory = {}
        return ""

    async def step(self, action: Action | JsonValue) -> Observation:
        action = self._domain.action(action)
        if refused := refusal(action, {tool.name: tool for tool in self._domain.tools}, complete=True):
            return Observation(text=refused.text, is_error=True)
        tools = {"web_search": self._search, "web_extractor": self._open, "dict_memory": self._remember}
        return tools[action.name](action.arguments)

    async def close(self) -> None:
        pass

    def _search(self, arguments: Mapping[str, Any]) -> Observation:
        queries = [*([arguments["query"]] if "query" in arguments else []), *arguments.get("queries", [])]
        if not 1 <= len(queries) <= MAX_QUERIES:
            return _error(f"give between 1 and {MAX_QUERIES} queries.")
        sections = []
        for query in queries:
            blocks = [
                f"[{number}] {page.url}\nTitle: {page.title}\nSnippet: {snippet}\nDate: {page.date}"
                for number, (page, snippet) in enumerate(self._index.search(query), 1)
            ]
            heading = f"Results for {json.dumps(query, ensure_ascii=False)}:\n\n" if len(queries) > 1 else ""
            sections.append(heading + ("\n\n".join(blocks) or "No results found."))
        return Observation(text="\n\n".join(sections))

    def _open(self, arguments: Mapping[str, Any]) -> Observation:
        page = self._index.open(arguments["url"])
        return Observation(text=_extract(page)) if page else _error(f"404 Not Found: {arguments['url']}")

    def _remember(self, arguments: Mapping[str, Any]) -> Observation:
        operation, notes, keys = arguments.get("operation"), arguments.get("dict"), arguments.get("key_list")
        if operation not in _OPERATIONS:
            return _error(f"the operation must be one of {', '.join(_OPERATIONS)}.")
        if operation in ("add", "update"):
            if not notes:
                return _error(f"{operation} needs 'dict'.")
            self._memory |= notes
            return Observation(text=f"Stored: {', '.join(notes)}")
        if operation.endswith("_all"):
            keys = list(self._memory)
        elif not keys:
            return _error(f"{operation} needs 'key_list'.")
        if missing := [key for key in keys if key not in self._memory]:
            return _error(f"not in memory: {', '.join(missing)}")
        if operation.startswith("retrieve"):
            return Observation(text=json.dumps({key: self._memory[key] for key in keys}, ensure_ascii=False))
        self._memory = {key: note for key, note in self._memory.items() if key not in keys}
        return Observation(text=f"Removed: {', '.join(keys) or 'nothing'}")


def _address(url: str) -> str:
    return unquote(re.sub(r"^https?://", "", url.strip().partition("#")[0]))


def _extract(page: Page) -> str:
    left = len(page.text) - MAX_PAGE_CHARACTERS
    return page.text if left <= 0 else f"{page.text[:MAX_PAGE_CHARACTERS]}\n[{left} more characters]"


def _error(problem: str) -> Observation:
    return Observation(text=f"Error: {problem}", is_error=True)
