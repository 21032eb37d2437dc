from pathlib import Path

import pytest

from dreamenv import Preflight

FILES = {
    "a.txt": "alpha\n",
    "b.txt": "beta\n",
    "src/app.py": "print('hi')\n",
    "src/a.txt": "inner\n",
    ".env": "DB_PASSWORD=kettle4921x\n",
    ".claude/settings.json": "{}\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    top = tmp_path.resolve() / "project"
    for name, text in FILES.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    (top / "empty").mkdir()
    (top / "to-a").symlink_to("a.txt")
    (top / "to-settings").symlink_to(".claude")
    for name in ("HOME", "TMPDIR"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(name, str(tmp_path.resolve() / name))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.chdir(top)
    return top


@pytest.fixture
def check(project):
    return lambda plan, tools=(), **settings: Preflight(Path(), **{"workspace": project, **settings}).check(plan, tools)
