"""A world's web. Every fact on a page is read from a row, and a page's teaser is its text with the facts cut out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from dreamenv.build.fiction import grammar
from dreamenv.build.fiction.names import Names
from dreamenv.build.fiction.rows import Row
from dreamenv.build.fiction.spec import Column, Spec, Table
from dreamenv.core.trajectory import Record
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains.search import Page

LAYOUTS = ("bullets", "fields", "table", "questions", "prose")
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
FIRST_PAGE_YEAR = 2012
THREADS, ROUNDUPS = 30, 12

Block = tuple[str, str]
"""A paragraph, and what a snippet may show of it."""


class Wording(Record):
    names: list[str]
    papers: list[str]
    forums: list[str]
    paths: list[str]
    titles: list[str]
    introductions: list[str]
    questions: list[str]
    sections: list[str]
    tallies: list[str]
    footers: list[str]
    confusions: list[str]
    threads: list[tuple[str, str]]
    replies: list[str]
    roundups: list[tuple[str, str]]
    strays: list[tuple[str, str]]


@cache
def wording() -> Wording:
    return read_yaml(Wording, Path(__file__).with_name("sites.yaml"))


@dataclass(frozen=True)
class Site:
    name: str
    layout: str
    path: str
    title: str
    section: str
    footer: str
    listing: str
    bullet: str
    """Starts each line of a list. With none, the names run on in one line."""

    def url(self, path: str) -> str:
        return f"https://{_slug(self.name)}.example/{path}"

    def url_of(self, row: Row) -> str:
        return self.url(self.path.format(plural=_slug(row.table.plural), name=_slug(row.name)))


class Web:
    def __init__(self, spec: Spec, rows: dict[str, list[Row]], region: str, names: Names, random: Random) -> None:
        self._spec, self._rows, self._names, self._random = spec, rows, names, random
        self._words, self._setting = wording(), {"region": region, "subject": spec.subject}
        layouts = ["prose", *random.sample(LAYOUTS, random.randint(2, 4))]
        self._sites = [self._site(self._words.names, layout) for layout in layouts]
        self._homes = {table.noun: random.sample(self._sites, 2) for table in spec.tables}
        years = [int(r.values[c.label]) for t in spec.tables for c in t.columns if c.years for r in rows[t.noun]]
        self._year = max([FIRST_PAGE_YEAR, spec.era, *years]) + 1

    def pages(self) -> Iterator[Page]:
        for table in self._spec.tables:
            yield from self._entries(table)
        yield from self._threads()
        yield from self._newspaper()

    def _site(self, kinds: Sequence[str], layout: str) -> Site:
        words, choose = self._words, self._random.choice
        habits = (words.paths, words.titles, words.sections, words.footers, grammar.GROUPS, ("- ", "* ", ""))
        return Site(f"{self._names.word()} {choose(kinds)}", layout, *(choose(options) for options in habits))

    def _entries(self, table: Table) -> Iterator[Page]:
        """Two sites share out a table's columns and lists, so neither page tells all about a row."""
        labels = self._random.sample([column.label for column in table.columns], len(table.columns))
        lists = [(other.noun, link.label) for other in self._spec.tables for link in other.links]
        for index, site in enumerate(self._homes[table.noun]):
            columns = [column for column in table.columns if column.label in labels[index::2]]
            for row in self._rows[table.noun]:
                slots = {"name": row.name, "noun": table.noun, "plural": table.plural, "site": site.name}
                opening = self._random.choice(self._words.introductions).format(**slots, **self._setting)
                blocks = [(f"# {row.name}", "")]
                if row.twin and index == 0:
                    note = self._random.choice(self._words.confusions).format(**slots, twin=row.twin.name)
                    blocks.append((f"*{note}*", ""))
                blocks += self._facts(site, row, columns, opening)
                if asides := table.asides[index::2]:
                    blocks.append(_open(self._random.choice(asides)))
                for key in lists[index::2]:
                    blocks += self._list(site, row, key[1], row.members[key]) if key in row.members else []
                blocks.append((site.footer.format(**slots), ""))
                yield self._page(site.url_of(row), site.title.format(**slots), blocks)

    def _facts(self, site: Site, row: Row, columns: list[Column], opening: str) -> list[Block]:
        if site.layout == "prose":
            text, teaser = self._prose(row, columns, is_named=True)
            return [(f"{opening} {text}", f"{opening} {teaser}")]
        blocks = [_open(opening), (f"## {site.section}", "")]
        if site.layout == "questions":
            for column in columns:
                question = self._random.choice(self._words.questions).format(label=column.label)
                blocks += [(f"**{question}**", question), (self._prose(row, [column])[0], "")]
            return blocks
        teaser = " ".join(f"{column.label.capitalize()}: ..." for column in columns)
        if site.layout == "table":
            return [*blocks, (_table([row], columns), teaser)]
        form = "- **{}:** {}" if site.layout == "bullets" else "{}: {}"
        return [*blocks, ("\n".join(form.format(c.label.capitalize(), _value(row, c)) for c in columns), teaser)]

    def _prose(self, row: Row, columns: Sequence[Column], is_named: bool = False) -> Block:
        """A paragraph is about one row, and starts with its name. `is_named` says that this follows such a start."""
        again = ["It", "It", f"The {row.table.noun}"] if row.table.names else [row.name, f"The {row.table.noun}"]
        sentences: list[str] = []
        teasers, left = [], list(columns)
        while left:
            count = self._random.randint(1, 2)
            chosen, left = left[:count], left[count:]
            subject = self._random.choice(again) if sentences or is_named else row.name
            phrases = [self._random.choice(column.phrases) for column in chosen]
            clauses = [phrase.format(_value(row, column)) for phrase, column in zip(phrases, chosen, strict=True)]
            sentences.append(f"{subject} {grammar.JOINER.join(clauses)}.")
            teasers.append(f"{subject} {grammar.JOINER.join(phrase.format('...') for phrase in phrases)}.")
        return " ".join(sentences), " ".join(teasers).replace("....", "...")

    def _list(self, site: Site, row: Row, label: str, members: list[Row]) -> list[Block]:
        table, members = members[0].table, sorted(members, key=lambda member: member.name)
        heading = site.listing.format(plural=table.plural.capitalize(), label=label, path=row.name)
        is_linked = site in self._homes[table.noun]
        items = [f"[{member.name}]({site.url_of(member)})" if is_linked else member.name for member in members]
        listed = "\n".join(site.bullet + item for item in items) if site.bullet else f"{', '.join(items)}."
        tally = self._random.choice(self._words.tallies).format(count=len(members)) if len(members) > 2 else ""
        return [(f"## {heading}", f"{heading}: ..."), (listed, ""), (tally, "")]

    def _threads(self) -> Iterator[Page]:
        """Near misses: the question is about one row, and the answer, though true, is about its namesake."""
        site = self._site(self._words.forums, "prose")
        twins = [(row, row.twin) for rows in self._rows.values() for row in rows if row.twin]
        for number, (row, twin) in enumerate(self._random.sample(twins, min(len(twins), THREADS)), 101):
            column = self._random.choice(row.table.columns)
            texts = self._random.choice(self._words.threads)
            title, question = (text.format(name=row.name, label=column.label) for text in texts)
            blocks = [(f"# {title}", ""), _open(question), ("## Replies", "")]
            blocks += [_open(self._random.choice(self._words.replies)), (self._prose(twin, [column])[0], "")]
            yield self._page(site.url(f"thread/{number}"), title, blocks)

    def _newspaper(self) -> Iterator[Page]:
        """Lists that are true but partial, and pages that share only a few words with the subject."""
        site, random = self._site(self._words.papers, "prose"), self._random
        forms = [*random.choices(self._words.roundups, k=ROUNDUPS), *self._words.strays]
        for number, texts in enumerate(forms, 1):
            table = random.choice(self._spec.tables)
            column, rows = random.choice(table.columns), random.sample(self._rows[table.noun], random.randint(3, 5))
            slots = {"plural": table.plural, "label": column.label, "word": self._names.word(), **self._setting}
            title, opening = (text.format(**slots) for text in texts)
            blocks = [(f"# {title}", ""), _open(opening)]
            if number <= ROUNDUPS:
                blocks += [(_table(rows, [column]), "")] if number % 2 else [self._prose(r, [column]) for r in rows]
            yield self._page(site.url(f"{number}/{_slug(title)}"), f"{title} | {site.name}", blocks)

    def _page(self, url: str, title: str, blocks: Sequence[Block]) -> Page:
        year, day = divmod(self._random.randrange(6 * 12 * 28), 12 * 28)
        date = f"{MONTHS.split()[day // 28]} {day % 28 + 1}, {self._year + year}"
        texts, teasers = zip(*blocks, strict=True)
        return Page(url, title, date, "\n\n".join(filter(None, texts)), " ".join(filter(None, teasers)))


def _open(text: str) -> Block:
    """For text with no fact in it."""
    return text, text


def _value(row: Row, column: Column) -> str:
    return column.written(row.values[column.label])


def _table(rows: Sequence[Row], columns: Sequence[Column]) -> str:
    heading = [rows[0].table.noun.capitalize(), *(column.label.capitalize() for column in columns)]
    lines = [heading, ["---"] * len(heading), *([row.name, *(_value(row, c) for c in columns)] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z]+", "-", text.lower()).strip("-")
