from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

import dreamenv
from dreamenv import InputError, World
from dreamenv.core import yamlfile
from dreamenv.core.trajectory import read_trajectories
from dreamenv.core.yamlfile import dump_yaml, read_yaml

CLEAN = "version: 1\ndomain: mcp\ntools:\n  - name: ping\n    annotations: {readOnlyHint: true}\nstate: |\n  a\n  b\n"


def load(text):
    Path("w.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return dreamenv.load("w.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "instuctions: x\n", r"w.yaml:9: unknown field 'instuctions'. Did you mean 'instructions'\?"),
        ("domian: mcp\n", r"w.yaml:1: unknown field 'domian'. Did you mean 'domain'\?$"),
        (CLEAN.replace("annotations", "anotations"), r"w.yaml:5: .*Did you mean 'annotations'"),
        (CLEAN.replace("readOnlyHint", "readonly"), r"w.yaml:5: .*'readOnlyHint'"),
        (CLEAN.replace("mcp", "termnal"), r"w.yaml:2: unknown domain 'termnal'. Did you mean 'terminal'"),
        (CLEAN.replace("version: 1", "version: 2"), r"w.yaml:1: .*Upgrade"),
        (CLEAN + "domain: web\n", r"w.yaml:9: .*'domain' is given twice"),
        (CLEAN + "traces: [gone.jsonl]\n", r"w.yaml:9: gone.jsonl: cannot be read"),
        (CLEAN + "suggestions:\n  - ping\n", r"w.yaml:10: this world takes tool calls"),
        ("domain: mcp\ntools:\n- name: a\n  inputSchema: {type: objekt}\n", r"w.yaml:4: .*JSON Schema at \$.type"),
        ("domain: mcp\ntools: [{name: a}, {name: a}]\n", r"w.yaml:2: .*'a' is listed 2 times"),
        ("domain: mcp\ntools:\n\t- name: a\n", r"w.yaml:3: not valid YAML"),
        ("domain: swe\nfiles: {../a: x}\n", r"w.yaml:2: .*relative to the root"),
        ("domain: web\n", r"w.yaml:1: .*Add 'screen:'"),
        ("", "w.yaml: should hold"),
        (CLEAN.encode("utf-16"), "w.yaml: is not UTF-8"),
        ("domain: mcp\nstate: " + "[" * 101, "nests over 100"),
        ("domain: mcp\ntools: [{name: a, inputSchema: &a {items: *a}}]", "nests over 100"),
        (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}", "w.yaml:2: .*nests over 100"),
        ("domain: mcp\ntools: [{name: a, inputSchema: {default: !!binary aGk=}}]", "w.yaml:2: not valid YAML"),
        ("version: 1\ndomain:\xa0mcp\nstate: x\n", "no-break space"),
        ("domain: !!bool maybe", "does not fit its tag"),
        ("domain: mcp\nstate: &a [*a]\n", "nests over 100"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)),
            "aliases expand",
        ),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_mistake_is_reported_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_too_many_values_are_refused_before_any_is_built(monkeypatch):
    monkeypatch.setattr(yamlfile, "MAX_VALUES", 50)
    with pytest.raises(InputError, match="over 50 values"):
        load(f"domain: mcp\nstate: {[1] * 50}")


PIECES = ["\n", "  ", *"[]{}'#x1~", "*a", "<<", "---"]
PIECES += [f"{mark} " for mark in (*"-:?,", "&a", "!!int", "!!bool", "!!map", "!!set", "!!timestamp", "!!merge")]


@given(st.sampled_from(sorted(World.model_fields)), st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_yaml_is_a_world_or_an_input_error(field, pieces):
    try:
        assert load(f"{field}: {''.join(pieces)}\ndomain: mcp").pipeline.content
    except InputError as error:
        assert str(error).startswith("w.yaml")


def test_a_missing_world_suggests_the_near_miss():
    with pytest.raises(InputError, match="Did you mean 'terminal'"):
        dreamenv.load("terminl")


def test_how_a_file_was_saved_makes_no_difference():
    assert load("\ufeff\r\n" + CLEAN.replace("\n", "\r\n") + "\r\ntraces:\r\n").world == load(CLEAN).world
    assert load(CLEAN.replace("mcp", "MCP")).domain.name == "mcp"


def test_text_that_yaml_would_convert_stays_text():
    state = load("domain: mcp\nstate: {country: no, zip: 01234, at: 12:30, on: 2024-05-01, 7: 1.5}").world.state
    assert state == {"country": "no", "zip": "01234", "at": "12:30", "on": "2024-05-01", "7": 1.5}


@given(st.text() | st.text(" \n\t\r#:-'\"\x85\u2028\ufeff0.e1") | st.sampled_from(["no", "1e3", "1.5e3", "~", "<<"]))
def test_any_text_survives_a_world_file(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round.yaml"
    path.write_text(dump_yaml({"domain": "swe", "files": {"a": text}}), encoding="utf-8")
    assert read_yaml(World, path).files == {"a": text}


def test_half_a_surrogate_pair_can_be_written():
    assert dump_yaml({"state": "a\ud83d"}) == "state: a?\n"


def test_an_array_of_trajectories_is_named_as_the_trouble():
    Path("t.jsonl").write_text('[\n{"domain": "mcp", "turns": []}]')
    with pytest.raises(InputError, match="is an array"):
        list(read_trajectories(Path("t.jsonl")))


def test_a_line_separator_does_not_split_a_trajectory():
    row = '{"version": 1, "domain": "mcp", "turns": [{"action": "a", "observation": {"text": "x\u2028y"}}]}\n'
    Path("t.jsonl").write_text(f"\ufeff{row}\n{row}", encoding="utf-8")
    assert [run.turns[0].observation.text for run in read_trajectories(Path("t.jsonl"))] == ["x\u2028y"] * 2


def test_the_bundled_recordings_are_what_the_example_service_says():
    import helpdesk

    runs = read_trajectories(ROOT / "src/dreamenv/worlds/mcp.traces.jsonl")
    for run, calls in zip(runs, helpdesk.RUNS, strict=True):
        desk = helpdesk.HelpDesk()
        assert [turn.observation.text for turn in run.turns] == [desk.call(*call) for call in calls]
