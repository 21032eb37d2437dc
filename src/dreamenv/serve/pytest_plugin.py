"""The `dream` fixture. Every pytest run beside dreamenv loads this file, so it imports no more until a test asks."""

import hashlib
import os
import re
import shlex
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from dreamenv.serve.adapters.replay import Replay

RECORD = "--dream-record"

_PROBLEMS = pytest.StashKey[list[str]]()
_PASSED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    what = "Ask the world's model for steps that are not recorded, and write them under dreams/ beside the test."
    parser.getgroup("dreamenv").addoption(RECORD, action="store_true", help=what)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption(RECORD) and os.environ.get("CI", "").lower() not in ("", "0", "false"):
        raise pytest.UsageError(f"{RECORD} calls a model, so it is refused while CI is set. If you mean it, unset CI.")


@pytest.fixture
def dream(request: pytest.FixtureRequest) -> Iterator["Replay"]:
    """Loads a simulated world, as `dreamenv.load` does, whose model's answers are replayed from dreams/."""
    from dreamenv.serve.adapters.replay import Replay

    test = request.node
    names = [node.name for node in test.listchain() if isinstance(node, pytest.Class | pytest.Function)]
    address = "::".join([os.path.relpath(test.path, request.config.invocation_params.dir), *names])
    command = f"pytest {RECORD} {shlex.quote(address)}"
    replay = Replay(tape_of(test.path, ".".join(names)), test.path.parent, request.config.getoption(RECORD), command)
    test.stash[_PROBLEMS] = replay.problems
    yield replay
    replay.close(passed=test.stash.get(_PASSED, False))


def tape_of(module: Path, test: str) -> Path:
    """A file for each test, so that no two processes write the same one. Its name is safe on any file system."""
    name = re.sub(r"[^a-z0-9_.-]+", "-", test.lower())[:80].rstrip("-")
    if name != test:
        name += "-" + hashlib.sha256(test.encode(errors="replace")).hexdigest()[:8]
    return module.parent / "dreams" / module.stem / f"{name}.jsonl"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """A step with no answer fails the test, whatever the agent, the test or an xfail mark made of it."""
    report = (yield).get_result()
    if (problems := item.stash.get(_PROBLEMS, None)) is None:
        return
    if problems:
        report.outcome, report.longrepr = "failed", problems[0]
        vars(report).pop("wasxfail", None)
        problems.clear()
    if report.when == "call":
        item.stash[_PASSED] = report.passed
