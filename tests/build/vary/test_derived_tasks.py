import json
import sqlite3
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import call, simulate

from dreamenv.build.vary.questions import question
from dreamenv.build.vary.sources import Source, Sources, in_files, settings
from dreamenv.build.vary.trails import Trail, begin, wander
from dreamenv.build.vary.wording import SENTENCES
from dreamenv.core.trajectory import Action


@pytest.fixture(autouse=True, scope="module")
def _sentences_are_sql():
    """So that SQLite can answer a question from its instruction alone."""
    where = {"count some": "count(*)", "table some": "name"}
    with pytest.MonkeyPatch.context() as patch:
        for kind, sql in {
            "pick": "DELETE FROM t WHERE {field} != {value};",
            "extreme": "DELETE FROM t WHERE {field} != (SELECT {end}({field}) FROM t);",
            "value": "SELECT {field} FROM t",
            "count": "SELECT count(*) FROM t",
            "sum": "SELECT sum({field}) FROM t",
            "table": "SELECT name FROM t",
            **{kind: f"SELECT {what} FROM t WHERE {{test}}" for kind, what in where.items()},
        }.items():
            patch.setitem(SENTENCES, kind, (sql,))
        yield


@given(st.lists(st.tuples(st.sampled_from(["red", "blue"]), st.integers(0, 5)), min_size=1, max_size=6), st.integers())
def test_an_answer_is_the_one_that_sql_gives_and_is_the_only_one(pairs, seed):
    rows = [{"name": f"n{at}", "team": team, "size": size} for at, (team, size) in enumerate(pairs)]
    random = Random(seed)
    if not (draft := question(wander(Trail(rows), Sources([]), random), random)):
        return
    sql = draft.task.instruction.replace("`", "'").replace("highest", "max").replace("lowest", "min")
    *narrowing, query = sql.replace(" above ", " > ").replace("team '", "team = '").split(";")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (name TEXT, team TEXT, size INTEGER)")
    database.executemany("INSERT INTO t VALUES (:name, :team, :size)", rows)
    database.executescript(";".join(narrowing))
    found, (check,) = [value for (value,) in database.execute(query)], draft.task.checks
    if check.table:
        assert found == [row[0] for row in check.table.rows]
    else:
        assert found == [check.answer.equals or check.answer.number]


def test_a_chain_passes_an_id_on_without_telling_it_and_never_goes_in_a_circle():
    user = Source(Action(call("get_user", id="U-1")), {"id": "U-1", "orders": ["O-1", "O-2"], "last": "O-2"})
    orders = [Source(Action(call("get_order", id=f"O-{n}")), {"id": f"O-{n}", "user": "U-1"}) for n in (1, 2)]
    trails = [wander(begin(user, Random(n)), Sources([user, *orders]), Random(n)) for n in range(40)]
    assert {trail.shape for trail in trails} == {
        ("get_user",),
        ("get_user", "get_order"),
        ("get_user", "each get_order"),
    }
    assert not any("O-" in " ".join(trail.sentences) for trail in trails)


def test_settings_given_twice_or_with_a_comment_are_not_asked_about():
    assert settings("A=1\nB = two words\r\nC=1\n  C=2\nD=3 # three\nE: 007\n") == {"A": 1, "B": "two words", "E": "007"}


def test_files_are_read_as_people_save_them_and_broken_ones_are_passed_over():
    rows = [{"item": "rope, long", "count": 2}]
    files = {"a.csv": '\ufeffitem,count\r\n\r\n"rope, long",2\r\n', "b.json": json.dumps(rows)}
    files |= {"ragged.csv": "a,b\n1\n", "empty.csv": "", "bad.json": "{", "bare.csv": "1,2\n3,4\n"}
    found = in_files(simulate(domain="swe", files=files).pipeline, files)
    assert {source.path: source.value for source in found} == {"a.csv": rows, "b.json": rows}
