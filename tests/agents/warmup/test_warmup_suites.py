import asyncio
import json
import subprocess
from collections import Counter

import pytest
from sandboxes import needs_sandbox
from support import call

from dreamenv import InputError
from dreamenv.agents.attempt import attempt
from dreamenv.agents.loop import Script
from dreamenv.agents.warmup.board import board
from dreamenv.agents.warmup.shell import own_worlds, shell
from dreamenv.agents.warmup.swebench import swe_bench


def passes(problem, actions=None, answer=None):
    solution = problem.task.solution
    script = Script(solution.actions if actions is None else actions, solution.answer if answer is None else answer)
    return asyncio.run(attempt(script, problem.lender, problem.task, real=problem.real)).meta["success"]


def test_the_board_is_passed_by_its_solutions_and_not_by_doing_nothing():
    for problem in board(45).problems:
        assert passes(problem), problem.task
        assert not passes(problem, [], "It is done.")


def test_the_board_refuses_near_misses():
    cases = {problem.task.name.rpartition("-")[0]: problem for problem in board(9).problems}
    (right,) = cases["one-call"].task.solution.actions
    assert not passes(cases["one-call"], [right, right])
    assert not passes(cases["one-call"], [call(right["name"], **dict.fromkeys(right["arguments"], "other"))])
    assert not passes(cases["lookup"], answer="25")
    assert not passes(cases["no-tool"], [call("guess")])
    for kind in ("retry", "pair", "chain"):
        assert not passes(cases[kind], cases[kind].task.solution.actions[:1])
    hidden = cases["chain"].task.solution.actions[1]["arguments"].values()
    assert any(str(value) not in cases["chain"].task.instruction for value in hidden)


@pytest.mark.parametrize("make", [board, shell])
def test_suites_are_graded_distinct_and_grow_from_the_same_start(make):
    tasks = [problem.task for problem in make(36).problems]
    assert Counter(task.difficulty for task in tasks) == {"easy": 12, "medium": 12, "hard": 12}
    assert len({task.name for task in tasks}) == 36
    assert [problem.task for problem in make(5).problems] == tasks[:5]
    with pytest.raises(InputError, match="from 1 to 900"):
        make(901)


@needs_sandbox
def test_shell_tasks_are_checked_by_the_whole_real_folder():
    problems = shell(12).problems
    assert [problem.task.name for problem in problems if not passes(problem)] == []
    append = next(problem for problem in problems if problem.task.name.startswith("append"))
    (right,) = append.task.solution.actions
    for wrong in ([], [right.replace(">>", ">")], [right, "mkdir stray"]):
        assert not passes(append, wrong)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("domain: mcp", "terminal or swe world"),
        ("domain: swe\nfiles: {}", "has no tasks"),
        ("domain: swe\nfiles: {}\ntasks: [{name: t, instruction: Go., rubric: Good.}]", "has a rubric"),
    ],
)
def test_a_world_that_the_sandbox_cannot_score_is_refused(tmp_path, text, message):
    (tmp_path / "w.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        own_worlds(["w.yaml"])


def git(folder, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def instance(tmp_path):
    repository = tmp_path / "repos" / "acme__calc"
    repository.mkdir(parents=True)
    files = {
        "calc.py": b"x = 1\n",
        "dos.txt": b"a\r\nb\r\n",
        "old.py": b"",
        "logo.png": b"\0\1",
        ".gitignore": b"*.o\n",
    }
    for name, data in files.items():
        (repository / name).write_bytes(data)
    git(repository, "init", "-q")
    git(repository, "add", "-A")
    git(repository, "commit", "-qm", "base")
    base = git(repository, "rev-parse", "HEAD")
    (repository / "calc.py").write_text("x = 'the later fix'\n")
    git(repository, "commit", "-qam", "later")
    fields = {"instance_id": "acme__calc-1", "repo": "acme/calc", "base_commit": base, "problem_statement": "x is 1."}
    (tmp_path / "instances.jsonl").write_text(json.dumps({**fields, "patch": "the true patch"}) + "\n")
    return fields


@needs_sandbox
def test_predictions_apply_to_the_base_commit_with_git(cli, endpoint, instance, tmp_path):
    key = "ghp_" + "aB3dE6gH9j" * 3 + "kL2mN5"
    edit = f"sed -i s/1/2/ calc.py; sed -i s/b/c/ dos.txt; rm old.py; echo {key} > new.txt; touch a.o; rm -rf .git"

    def respond(body):
        calls = [{"id": "1", "function": {"name": "run_shell_command", "arguments": {"command": edit}}}]
        acts = body["model"] == "org/fixer" and len(body["messages"]) == 2
        return 200, {"choices": [{"message": {"tool_calls": calls} if acts else {"content": "Done."}}]}

    endpoint.respond = respond
    flags = "--swe-bench", "instances.jsonl", "--repos", "repos", "--seeds", 1, "--base-url", endpoint.url
    rows = cli("warmup", "idler", "org/fixer", *flags, "--json").rows[0]["suites"]["swe-bench"]["rows"]
    assert "success" not in rows
    assert (rows["empty patches"]["a"]["mean"], rows["empty patches"]["b"]["mean"]) == (1, 0)
    assert "the true patch" not in json.dumps(endpoint.requests)
    a, b = (json.loads((tmp_path / f"warmup/predictions.{side}.seed0.jsonl").read_text()) for side in "ab")
    assert a == {"instance_id": "acme__calc-1", "model_name_or_path": "idler.a.seed0", "model_patch": ""}

    repository = tmp_path / "repos/acme__calc"
    assert git(repository, "status", "--short") == ""
    git(repository, "checkout", "-q", instance["base_commit"])
    (tmp_path / "patch.diff").write_bytes(b["model_patch"].encode())
    git(repository, "apply", tmp_path / "patch.diff")
    found = {path.name: path.read_bytes() for path in repository.glob("[!.]*")}
    assert found == {
        "calc.py": b"x = 2\n",
        "dos.txt": b"a\r\nc\r\n",
        "new.txt": f"{key}\n".encode(),
        "logo.png": b"\0\1",
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repo": "acme/other"}, "no checkout of acme/other"),
        ({"base_commit": "0" * 40}, "needs a full clone"),
        ({"base_commit": "--help"}, "base_commit"),
        ({"instance_id": "../up"}, "instance_id"),
        ({"instance_id": "acme__calc-1"}, "listed twice"),
    ],
)
def test_a_bad_instance_is_named_by_its_line(instance, tmp_path, change, message):
    with (tmp_path / "instances.jsonl").open("a") as file:
        file.write(json.dumps({**instance, "instance_id": "second", **change}))
    with pytest.raises(InputError, match=f"instances.jsonl:2: .*{message}"):
        swe_bench(tmp_path / "instances.jsonl", tmp_path / "repos")
