"""Markdown, text and HTML documents as the pages of a site."""

import re
import warnings
from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import quote

from dreamenv.core.errors import InputError, RealEnvironmentError, install_advice
from dreamenv.domains.search import Page

SUFFIXES = (".md", ".markdown", ".txt", ".rst", ".html", ".htm")
MAX_TITLE = 120

_FRONT_MATTER = re.compile(r"---\n((?:.*\n)*?)---\n")


def read_pages(site: str, files: Mapping[str, str]) -> list[Page]:
    """The documents among `files`, under a host name that is reserved, so that no address is a real one."""
    host = re.sub(r"[^a-z0-9]+", "-", site.lower()).strip("-") or "docs"
    pages = []
    for name, content in files.items():
        if name.lower().endswith(SUFFIXES):
            content = content.removeprefix("\ufeff").replace("\r\n", "\n")
            try:
                title, date, text = (_html if name.lower().endswith((".html", ".htm")) else _plain)(content)
            except RecursionError:
                raise InputError(f"{site}/{name}: is nested too deeply. Add it to a .gitignore there.") from None
            url = f"https://{host}.example/{quote(name)}"
            if text.strip():
                pages.append(Page(url, _line(title) or PurePosixPath(name).stem, _line(date) or "N/A", text.strip()))
    return pages


def _line(text: str) -> str:
    return " ".join(text.split())[:MAX_TITLE]


def _plain(content: str) -> tuple[str, str, str]:
    front = _FRONT_MATTER.match(content)
    fields = {name: value.strip("\"' ") for name, value in re.findall(r"^(\w+):(.*)", front[1] if front else "", re.M)}
    text = content[front.end() :] if front and fields else content
    first = next((line for line in text.splitlines() if re.match(r"[#\s]*\w", line)), "")
    return fields.get("title") or first.strip("# "), fields.get("date", ""), text


def _html(content: str) -> tuple[str, str, str]:
    try:
        from bs4 import BeautifulSoup
        from markdownify import MarkdownConverter
    except ImportError:
        raise RealEnvironmentError(f"HTML needs markdownify. {install_advice('search')}") from None

    with warnings.catch_warnings(action="ignore"):  # that a short page looks like a file name, or like XML
        soup = BeautifulSoup(content, "html.parser")
    heading = soup.find("title") or soup.find("h1")
    dated = soup.select_one('meta[name="date"], meta[property="article:published_time"], time[datetime]')
    title, date = (
        heading.get_text() if heading else "",
        (dated.get("content") or dated.get("datetime")) if dated else "",
    )
    for unseen in soup.select("title, script, style, template"):
        unseen.extract()
    return title, str(date or ""), MarkdownConverter(heading_style="ATX").convert_soup(soup)
