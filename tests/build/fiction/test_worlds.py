import json
import re
from itertools import permutations
from random import Random

import pytest
from fictions import Fiction
from hypothesis import given, settings
from hypothesis import strategies as st
from support import call

from dreamenv.agents.searcher import Searcher
from dreamenv.build.fiction.grammar import NAME
from dreamenv.build.fiction.pages import wording
from dreamenv.build.fiction.reading import Reader
from dreamenv.build.fiction.themes import catalogue, draw_spec
from dreamenv.core.errors import InputError
from dreamenv.domains.search import RESULT


@pytest.fixture(scope="module")
def fiction(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fictions")
    return lambda seed: Fiction(folder, seed)


def for_any_world(test):
    return settings(max_examples=4)(given(seed=st.integers(0, 10**9))(test))


@for_any_world
def test_the_pages_state_every_fact_and_no_other(fiction, seed):
    world = fiction(seed)
    rows, reader, stated = world.rows(), Reader(world.spec.tables), set()
    truth = {(name, label): value for name, (_, values) in rows.items() for label, value in values.items()}
    for name, (table, values) in sorted(rows.items()):
        for link in table.links:
            key = values[link.label], f"{table.plural}/{link.label}"
            truth[key] = (*truth.get(key, ()), name)
    choices = {choice for column in world.spec.columns for choice in column.choices}
    for (text,) in world.sql("SELECT text FROM _pages"):
        facts = [fact for fact in reader.facts(text) if fact[:2] in truth]
        assert [fact.value for fact in facts] == [truth[fact[:2]] for fact in facts]
        stated |= {fact[:2] for fact in facts}
        # So that nothing false can hide in a sentence that the reader passes over:
        values, prose = [fact.value for fact in facts], re.sub(r"\(https:\S+\)|^#.*|^\*\w.*", "", text, flags=re.M)
        numbers = [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", prose)]
        tallies = [len(value) for value in values if isinstance(value, tuple) and len(value) > 2]
        assert sorted(numbers) == sorted([value for value in values if isinstance(value, int)] + tallies)
        assert choices & set(re.findall(r"\w+", prose)) <= set(values)
        named = {part for fact in facts for part in (fact.name, *(fact[2] if "/" in fact.label else [fact.value]))}
        assert set(re.findall(NAME, prose)) & set(rows) <= named | set(re.findall(NAME, text.partition("\n")[0]))
    assert stated == set(truth)


@for_any_world
def test_a_world_holds_together(fiction, seed):
    world = fiction(seed)
    rows = world.rows()
    assert 300 <= len(rows) <= 500 and not world.sql("PRAGMA foreign_key_check")
    years = {name: [values[c.label] for c in table.columns if c.years] for name, (table, values) in rows.items()}
    for name, (table, values) in rows.items():
        assert years[name] == sorted(years[name])
        for column in table.columns:
            if column.of:
                assert values[column.label] == sum(values[part] for part in column.of)
            if column.to and years[name] and (began := years[values[column.label]]):
                is_person = not rows[values[column.label]][0].names
                assert years[name][0] >= began[0] + 21 * is_person
    pages = world.sql("SELECT url, date, text FROM _pages")
    urls = {url for url, _, _ in pages}
    assert len(urls) == len(pages) and all(re.match(r"https://[a-z-]+\.example/", url) for url in urls)
    assert {link for *_, text in pages for link in re.findall(r"\]\((\S+)\)", text)} <= urls
    assert min(int(date[-4:]) for _, date, _ in pages) > max(year for row in years.values() for year in row)


@for_any_world
def test_no_result_of_a_search_holds_a_whole_answer(fiction, seed):
    world = fiction(seed)
    choices = {choice for column in world.spec.columns for choice in column.choices}
    for title, teaser in world.sql("SELECT title, teaser FROM _pages"):
        assert teaser and not re.search(r"\d", title + teaser)
        assert not choices & set(re.findall(r"\w+", f"{title} {teaser}".lower()))
    simulator = world.load()
    for task in simulator.world.tasks:
        for row in task.checks[0].table.rows:
            withheld = [str(cell) for cell in row if isinstance(cell, int) or cell in choices]
            assert withheld
        queries = [task.instruction, " ".join(map(str, row))]
        results = list(RESULT.finditer(simulator.episode().step(call("web_search", queries=queries)).text))
        assert results and not any(set(withheld) & set(re.findall(r"\w+", r["snippet"])) for r in results)


@for_any_world
def test_the_searcher_answers_every_question(fiction, seed):
    assert fiction(seed).scores() == [{"table": 1, "item_f1": 1, "row_f1": 1}] * 10


@for_any_world
def test_the_stored_sql_gives_each_answer_with_no_tie(fiction, seed):
    world = fiction(seed)
    tasks = world.load().world.tasks
    for task, (name, sql, given_) in zip(tasks, world.sql("SELECT name, sql, parameters FROM _questions"), strict=True):
        assert name == task.name
        assert [list(row) for row in world.sql(sql, *json.loads(given_))] == task.checks[0].table.rows
        if name == "extreme":
            best, second = world.sql(sql.replace("LIMIT 1", "LIMIT 2"), *json.loads(given_))
            assert best[1] != second[1]


def test_the_searcher_believes_the_pages_and_nothing_else(tmp_path, monkeypatch):
    world = Fiction(tmp_path)
    monkeypatch.setattr("dreamenv.domains.search.Page.extract", "This page has moved.")
    assert [score["item_f1"] for score in world.scores()] == [0] * 10
    with pytest.raises(InputError, match="knows only the questions"):
        Searcher("Why is the sky blue?", Reader([]))


def test_seeds_give_different_valid_specs_on_every_theme():
    specs = [draw_spec(Random(seed)) for seed in range(100)]
    assert len({spec.model_dump_json(include={"tables"}) for spec in specs}) == 100
    assert {part for spec in specs for part in spec.subject.split(" and ")} == {t.subject for t in catalogue().themes}


def test_any_themes_can_share_a_world_and_a_reader():
    tables = catalogue().tables
    assert len({table.noun for table in tables}) == len({table.plural for table in tables}) == len(tables)
    prose = json.dumps([table.model_dump(exclude={"columns": {"__all__": {"choices"}}}) for table in tables])
    words = set(re.findall(r"\w+", (prose + wording().model_dump_json() + str(catalogue().bodies)).lower()))
    assert not words & {choice for table in tables for column in table.columns for choice in column.choices}
    # A phrase of one column must never mean, in another theme, the label of its neighbour.
    meanings = {(phrase, c.unit, c.label) for table in tables for c in table.columns for phrase in c.phrases}
    for table in tables:
        for column, other in permutations(table.columns, 2):
            assert not {(phrase, column.unit, other.label) for phrase in column.phrases} & meanings
