import gc
import json
import os
import resource
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import pytest
import typer
import yaml
from fake_endpoint import FakeEndpoint
from hypothesis import settings
from support import counting_model

import dreamenv
from dreamenv.cli import main
from dreamenv.domains import find_domain

if "PYTEST_XDIST_WORKER" in os.environ:  # torch's threads spin while they wait for a core that another test holds
    os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


typer.main.get_command = cache(typer.main.get_command)  # or each call of `cli` would build every command again


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Importing makes a million objects that last. Otherwise each trainer's `gc.collect` would go through them all."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("DREAMENV_MODEL", "DREAMENV_BASE_URL", "DREAMENV_API_KEY", "DREAMENV_TIMEOUT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def recorded_world(tmp_path):
    """Load a world whose recordings are lists of (action, text)."""

    def make(runs, model=None, **fields):
        fields = {"domain": "mcp", "traces": ["traces.jsonl"], **fields}
        domain = find_domain(fields["domain"])
        turns = [[dreamenv.Turn(action=a, observation=domain.observation(text)) for a, text in run] for run in runs]
        lines = [dreamenv.Trajectory(domain=domain.name, turns=run).to_line() for run in turns]
        (tmp_path / "traces.jsonl").write_text("".join(lines))
        (tmp_path / "world.yaml").write_text(yaml.safe_dump(fields))
        return dreamenv.load(tmp_path / "world.yaml", model or counting_model())

    return make


@pytest.fixture
def endpoint():
    with FakeEndpoint() as server:
        yield server


@pytest.fixture
def room(monkeypatch):
    """Within `room(size)`, the disk is as good as full for any file of that size."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python would keep a compiled file that the limit cut short

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dreamenv", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Result(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def embedded():
    return dreamenv.EmbeddedModel()
