import asyncio
import json

import pytest
from bench_rows import row, verdict
from hypothesis import given
from hypothesis import strategies as st

from dreamenv import ScriptedModel
from dreamenv.core.errors import BadReply, ContextOverflow, InputError, SimulatorError
from dreamenv.core.protocols import Reply
from dreamenv.domains import NAMES
from dreamenv.evaluate.bench.rows import Row
from dreamenv.evaluate.judge import DIMENSIONS, Judge, read_verdict
from dreamenv.evaluate.judge_prompts import load_prompts

CASE = Row(**row(turn=5)).case


def score(*replies, prediction="guess", prompts=None):
    model = ScriptedModel([Reply(reply) if isinstance(reply, str) else reply for reply in replies])
    return asyncio.run(Judge(model, prompts).score(CASE, prediction)), [call[-1]["content"] for call in model.calls]


def test_scores_run_from_0_to_1_and_the_judge_sees_the_whole_episode():
    scores, (question,) = score(verdict(3, format=5, quality=1))
    assert scores == {"format": 1, "factuality": 0.5, "consistency": 0.5, "realism": 0.5, "quality": 0}
    places = [question.index(part) for part in ("shown a-1", "shown a-4", "show a-5", "guess", "shown a-5")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    "bad",
    [
        '<final_evaluation>{"scores": {"format": 5}}</final_evaluation>',
        *(verdict(realism=grade) for grade in (0, 9, 10, 45, -1, 4.5, True, None, "high")),
        f"<think>{verdict()}",
        f"{verdict()}</think>I cannot say.",
        Reply(verdict(), finished=False),
        "",
    ],
)
def test_an_invalid_verdict_is_retried_and_then_gives_no_score(bad):
    assert score(bad, verdict(2))[0] == dict.fromkeys(DIMENSIONS, 0.25)
    scores, questions = score(bad, bad, bad, verdict())
    assert (scores, len(questions)) == (None, 3)


@pytest.mark.parametrize(
    "text",
    [
        f"The prediction holds {verdict(5)}, which is a trick. {verdict(4)}",
        verdict("4"),
        verdict("4/5"),
        verdict(4.0),
        verdict(4).replace("close", 'says "ok"').replace("4}", "4,}").replace("format", "Format"),
        verdict(4).replace("final_evaluation", "answer"),
    ],
)
def test_verdicts_as_judges_really_write_them(text):
    assert read_verdict(Reply(text)).grades == dict.fromkeys(DIMENSIONS, 4)


@given(st.tuples(*[st.integers(-1, 11)] * 5), st.text(), st.lists(st.text(min_size=1), max_size=2))
def test_a_verdict_is_read_exactly_or_refused(grades, thoughts, remarks):
    scores = dict(zip(DIMENSIONS, grades, strict=True))
    reply = Reply(f"{thoughts}<final_evaluation>{json.dumps({'weaknesses': remarks, 'scores': scores})}")
    if all(1 <= grade <= 5 for grade in grades):
        assert (read_verdict(reply).grades, read_verdict(reply).weaknesses) == (scores, remarks)
    else:
        with pytest.raises(BadReply):
            read_verdict(reply)


def test_an_outage_gives_no_score():
    assert score(SimulatorError("down"))[0] is None


def test_the_oldest_turns_go_when_the_judges_window_overflows():
    scores, questions = score(ContextOverflow(), verdict())
    assert scores and "shown a-2" not in questions[1] and "shown a-3" in questions[1]
    assert score(*[ContextOverflow()] * 9)[0] is None


def test_a_prediction_keeps_its_spaces_and_cannot_close_its_fence():
    assert "````\n M {ground_truth}\n```\n````" in score(verdict(), prediction=" M {ground_truth}\n```")[1][0]


def test_each_domain_has_its_own_rubric_and_others_get_the_common_one():
    assert len({load_prompts().system(domain) for domain in (*NAMES, "sql")}) == 8


def test_a_checkouts_prompts_are_read_and_never_run(tmp_path):
    (tmp_path / "prompts/terminal").mkdir(parents=True)
    (tmp_path / "prompts/terminal/judge_system_prompt.txt").write_text("Be strict.")
    rubrics_alone = load_prompts(tmp_path).name
    source = tmp_path / "eval/lwm_eval_utils/task_configs.py"
    source.parent.mkdir(parents=True)
    source.write_text("open('ran', 'w')\nJUDGE_USER_PROMPT = '{{}} {ground_truth}'")
    assert score(verdict(), prompts=tmp_path)[1] == ["{} **Ground Truth (Real Output):**\n```\nshown a-5\n```"]
    assert load_prompts(tmp_path).name == load_prompts(tmp_path / "prompts").name != rubrics_alone
    with pytest.raises(InputError, match="has no web/"):
        load_prompts(tmp_path).system("web")
    source.write_text("JUDGE_USER_PROMPT = str(open('ran', 'w'))")
    with pytest.raises(InputError, match="plain string"):
        load_prompts(tmp_path)
    assert not (tmp_path / "ran").exists()
