import json
import re
from copy import deepcopy
from functools import reduce
from pathlib import Path

import pytest
from fake_endpoint import chunk
from fictions import Fiction
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.build.fiction.brief import ATTEMPTS
from dreamenv.build.fiction.rows import identifier
from dreamenv.build.fiction.spec import Spec
from dreamenv.core.errors import InputError
from dreamenv.core.files import validate


def column(label, phrase, **kind):
    return {"label": label, "phrases": [phrase], **kind}


# Several of its words are SQL's too.
SPEC = {
    "subject": "kite flying",
    "regions": ["{} Downs"],
    "era": 1900,
    "tables": [
        {
            "noun": "group",
            "plural": "select",
            "names": ["{} Club"],
            "columns": [column("order", "ranks {}", range=[2, 90]), column("start", "began in {}", years=[-9, 0])],
        },
        {
            "noun": "member",
            "plural": "members",
            "columns": [column("group", "flies with {}", to="group"), column("birth", "was born in {}", years=[0, 9])],
        },
        {
            "noun": "kite",
            "plural": "kites",
            "names": ["The {}", "Flying {}"],
            "asides": ["It hums in a breeze."],
            "columns": [
                column("maker", "was sewn by {}", to="member"),
                column("span", "is {} wide", range=[40, 4000], unit="centimetres"),
                column("cloth", "is cut from {}", choices=["raw silk", "rip-stop"]),
                column("drop table", "was mended by {}", to="member"),
            ],
        },
    ],
}


def changed(path, value):
    spec = deepcopy(SPEC)
    reduce(lambda part, step: part[step], path[:-1], spec)[path[-1]] = value
    return spec


def replying(endpoint, *replies):
    texts = [reply if isinstance(reply, str) else json.dumps(reply) for reply in replies]
    endpoint.respond = lambda body: [chunk({"content": texts[min(len(endpoint.requests), len(texts)) - 1]}, "stop")]


def test_a_brief_becomes_a_solvable_world_after_corrections(cli, endpoint):
    fact = changed(("tables", 2, "asides"), ["It was made in 1902."])
    replying(endpoint, "Gladly!", fact, f"<think>{{}}</think>Here:\n```json\n{json.dumps(SPEC)}\n```")
    result = cli("world", "invent", "kites  of the downs", "-o", "out", *endpoint.flags)
    assert result.code == 0 and "kite flying" in result.out
    _, asked, _, corrected = endpoint.requests[2]["messages"]
    assert asked["content"] == "kites of the downs" and "tables.2.asides.0" in corrected["content"]
    world = Fiction(Path("out"))
    assert [score["row_f1"] for score in world.scores(world.spec.tables)] == [1] * 10
    assert "Kept" in cli("world", "invent", "kites of the downs", "-o", "out", *endpoint.flags).out
    assert len(endpoint.requests) == 3
    assert "exists already" in cli("world", "invent", "-o", "out").err


def test_each_world_of_a_batch_has_its_own_request(cli, endpoint):
    replying(endpoint, SPEC)
    assert cli("world", "invent", "kites", "-o", "out", "--count", 2, *endpoint.flags).code == 0
    assert len({request["messages"][0]["content"] for request in endpoint.requests}) == 2
    assert len(list(Path("out").iterdir())) == 4


def test_a_model_that_never_gets_it_right_is_refused(cli, endpoint):
    replying(endpoint, changed(("era",), "long ago"))
    result = cli("world", "invent", "kites", "-o", "out", *endpoint.flags)
    assert result.code == 1 and "no valid spec" in result.err and "era" in result.err
    assert len(endpoint.requests) == ATTEMPTS and not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["kites"], "--base-url"),
        (["kites", "--model", "m"], "--base-url"),
        (["--model", "m"], "brief"),
        ([" "], "empty"),
    ],
)
def test_a_brief_and_an_endpoint_need_each_other(cli, arguments, said):
    result = cli("world", "invent", "-o", "out", *arguments)
    assert result.code == 2 and said in result.err


@pytest.mark.parametrize(
    ("path", "value", "said"),
    [
        (("plural",), 'kites"; DROP TABLE members; --', "letters a to z"),
        (("plural",), "sqlite master", "SQLite keeps"),
        (("plural",), "members", "used 2 times"),
        (("names",), ["{0.__class__}"], "capitalised words"),
        (("asides",), ["It was flown by Ada."], "no names"),
        (("asides",), ["It is the largest of all."], "comparison"),
        (("asides",), ["Raw silk suits it."], "no other text"),
        (("columns", 1, "phrases"), ["is {} wide and has two tails"], "amount"),
        (("columns", 1, "phrases"), ["is wide"], "one {}"),
        (("columns", 1, "phrases"), ["was sewn by {}"], "used 2 times"),
        (("columns", 1, "range"), [9, 3], "should rise"),
        (("columns", 1, "to"), "member", "exactly one"),
        (("columns", 0, "to"), "kite", "earlier table"),
        (("columns", 2), column("size", "totals {}", of=["span", "maker"]), "should add up"),
        (("columns", 2), column("debut", "flew in {}", years=[-5, 5]), "negative"),
    ],
)
def test_a_spec_cannot_state_a_fact_or_write_code(path, value, said):
    with pytest.raises(InputError, match=re.escape(said)):
        validate(Spec, changed(("tables", 2, *path), value), "spec")


@given(st.text())
def test_only_letters_reach_sql(text):
    assert re.fullmatch(r'"[a-z_]*"', identifier(text))
