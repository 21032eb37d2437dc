"""The search domain's three tools, over pages in SQLite. Recorded sites and invented worlds both answer from here."""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pydantic import JsonValue

from dreamenv.core.trajectory import Action, Observation

SEARCH, OPEN, MEMORY = "web_search", "web_extractor", "dict_memory"
RESULTS = 10
MAX_QUERIES = 10
MAX_WORDS = 64
MAX_PAGE_CHARACTERS = 20_000

RESULT = re.compile(r"^\[\d+\] (?P<url>\S+)\nTitle: (?P<title>.*)\nSnippet: (?P<snippet>.*)", re.M)

_WORD = re.compile(r"[^\W_]+")
_OPERATIONS = ("add", "update", "retrieve", "remove", "retrieve_all", "remove_all")
_SCHEMA = (
    "CREATE TABLE _pages (id INTEGER PRIMARY KEY, address, url, title, date, text, teaser)",
    "CREATE INDEX _addresses ON _pages (address)",
    "CREATE VIRTUAL TABLE _words USING fts5(title, text, teaser, content=_pages, tokenize='porter unicode61')",
)


@dataclass(frozen=True)
class Page:
    url: str
    title: str
    date: str
    text: str
    """As Markdown."""
    teaser: str = ""
    """If there is one, snippets are cut from it and not from the text."""

    @property
    def extract(self) -> str:
        left = len(self.text) - MAX_PAGE_CHARACTERS
        return self.text if left <= 0 else f"{self.text[:MAX_PAGE_CHARACTERS]}\n[{left} more characters]"


def index_pages(database: sqlite3.Connection, pages: Iterable[Page]) -> None:
    for statement in _SCHEMA:
        database.execute(statement)
    rows = ((_address(page.url), page.url, page.title, page.date, page.text, page.teaser) for page in pages)
    database.executemany("INSERT INTO _pages VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
    database.execute("INSERT INTO _words (_words) VALUES ('rebuild')")


def search(database: sqlite3.Connection, query: str, count: int = RESULTS) -> list[tuple[Page, str]]:
    """The pages with any of the query's words, best first by BM25, each with a snippet."""
    # Only quoted words reach FTS5, so nothing in a query is read as its syntax.
    words = [f'"{word}"' for word in dict.fromkeys(_WORD.findall(query.lower()))][:MAX_WORDS]
    if not words:
        return []
    found = database.execute(
        "SELECT url, _pages.title, date, _pages.text, _pages.teaser,"
        " snippet(_words, iif(_pages.teaser = '', 1, 2), '', '', '...', 28)"
        " FROM _words JOIN _pages ON id = _words.rowid"
        " WHERE _words MATCH ? AND rank MATCH 'bm25(4, 1, 0)' ORDER BY rank LIMIT ?",
        (" OR ".join(words), count),
    )
    return [(Page(*page), " ".join(snippet.split())[:300]) for *page, snippet in found]


def browse(database: sqlite3.Connection, action: Action) -> Observation:
    """The answer to a search or a fetch that fits its tool's schema."""
    arguments = action.arguments
    if action.name == OPEN:
        sql = "SELECT url, title, date, text FROM _pages WHERE address = ?"
        page = database.execute(sql, [_address(arguments["url"])]).fetchone()
        return Observation(text=Page(*page).extract) if page else _error(f"404 Not Found: {arguments['url']}")
    queries = [*([arguments["query"]] if "query" in arguments else []), *arguments.get("queries", [])]
    if not 1 <= len(queries) <= MAX_QUERIES:
        return _error(f"give between 1 and {MAX_QUERIES} queries.")
    sections = []
    for query in queries:
        blocks = [
            f"[{number}] {page.url}\nTitle: {page.title}\nSnippet: {snippet}\nDate: {page.date}"
            for number, (page, snippet) in enumerate(search(database, query), 1)
        ]
        heading = f"Results for {json.dumps(query, ensure_ascii=False)}:\n\n" if len(queries) > 1 else ""
        sections.append(heading + ("\n\n".join(blocks) or "No results found."))
    return Observation(text="\n\n".join(sections))


def remember(memory: dict[str, JsonValue], arguments: Mapping[str, Any]) -> Observation:
    """Apply a call of the memory tool to `memory`."""
    operation, notes, keys = arguments.get("operation"), arguments.get("dict"), arguments.get("key_list")
    if operation not in _OPERATIONS:
        return _error(f"the operation must be one of {', '.join(_OPERATIONS)}.")
    if operation in ("add", "update"):
        if not notes:
            return _error(f"{operation} needs 'dict'.")
        memory.update(notes)
        return Observation(text=f"Stored: {', '.join(notes)}")
    if operation.endswith("_all"):
        keys = list(memory)
    elif not keys:
        return _error(f"{operation} needs 'key_list'.")
    if missing := [key for key in keys if key not in memory]:
        return _error(f"not in memory: {', '.join(missing)}")
    if operation.startswith("retrieve"):
        return Observation(text=json.dumps({key: memory[key] for key in keys}, ensure_ascii=False))
    for key in set(keys):
        del memory[key]
    return Observation(text=f"Removed: {', '.join(keys) or 'nothing'}")


def _address(url: str) -> str:
    return unquote(re.sub(r"^https?://", "", url.strip().partition("#")[0]))


def _error(problem: str) -> Observation:
    return Observation(text=f"Error: {problem}", is_error=True)
