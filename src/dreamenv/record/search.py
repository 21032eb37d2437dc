"""A real search engine over a set of documents, with the search domain's three tools."""

import sqlite3
from collections.abc import Sequence

from pydantic import JsonValue

from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import World
from dreamenv.domains import find_domain
from dreamenv.domains.contract import refusal
from dreamenv.domains.search import MEMORY, Page, browse, index_pages, remember, search

MAX_STATE_CHARACTERS = 30_000


class Index:
    """Pages ranked by BM25. It never changes, so episodes can share one."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self.pages = list(pages)
        self.database = sqlite3.connect(":memory:")
        index_pages(self.database, pages)

    def around(self, page: Page) -> list[Page]:
        """`page`, those most like it, and then others: as many as a trajectory's state has room for."""
        chosen, room = [], MAX_STATE_CHARACTERS
        alike = [found for found, _ in search(self.database, f"{page.title} {page.text[:1_000]}", 30)]
        for candidate in dict.fromkeys([page, *alike, *self.pages[:300]]):
            if (size := len(candidate.url + candidate.title + candidate.date + candidate.extract)) <= room:
                chosen.append(candidate)
                room -= size
        return chosen

    def start(self, shown: Sequence[Page]) -> World:
        others = len(self.pages) - len(shown)
        extent = f"There are {others} pages besides those" if others else "The only pages are those"
        return World(
            domain="search",
            description=f"A search engine over one site. {extent} in the initial state.",
            state={page.url: {"title": page.title, "date": page.date, "text": page.extract} for page in shown},
        )

    def close(self) -> None:
        self.database.close()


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
        if action.name == MEMORY:
            return remember(self._memory, action.arguments)
        return browse(self._index.database, action)

    async def close(self) -> None:
        pass
