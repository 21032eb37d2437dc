import os
import subprocess
from pathlib import Path

from support import call

import dreamenv
from dreamenv.build.from_dir import from_dir

TOKEN = "ghp_" + "a1B2" * 9


def make(files):
    for name, content in files.items():
        Path("p", name).parent.mkdir(parents=True, exist_ok=True)
        Path("p", name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path("p")


def test_what_is_left_out_is_named_and_never_written(cli):
    folder = make(
        {
            "app.py": "\ufeffx = 1\r\n  ",
            ".env.example": "TOKEN=",
            ".gitignore": "*.log\n",
            "run.log": "hidden-1",
            ".git/config": "hidden-2",
            ".env.local": "hidden-3",
            "keys/id_ed25519": "hidden-4",
            "settings.py": f"hidden-5 = '{TOKEN}'",
            "logo.png": b"hidden-6\0",
            "old.txt": b"hidden-7 \xe9",
            "big.txt": "hidden-8" * 200_000,
        }
    )
    Path("outside").write_text("hidden-9")
    (folder / "link").symlink_to(Path("outside").resolve())
    os.mkfifo(folder / "pipe")
    result = cli("world", "from-dir", folder, "--domain", "swe", "-o", "w.yaml")
    assert "hidden" not in Path("w.yaml").read_text()
    assert result.out.splitlines()[1:] == [
        "Left out, binary: logo.png, pipe",
        "Left out, ignored: .git/, run.log",
        "Left out, large: big.txt",
        "Left out, link: link",
        "Left out, secret: .env.local, keys/id_ed25519, settings.py",
        "Left out, unreadable: old.txt",
    ]
    assert dreamenv.load("w.yaml").episode().step(call("read_file", file_path="app.py")).text == "\ufeffx = 1\r\n  "


def test_ignore_rules_agree_with_git_even_from_a_subfolder():
    names = [
        "a.log",
        "keep.log",
        "top",
        "sub/top",
        "sub/b.log",
        "sub/c.tmp",
        "sub/out/x",
        "sub/in/d.tmp",
        "out",
        "sub/z",
    ]
    rules = {".gitignore": "\ufeff*.log\r\n!keep.log\r\n/top\r\nout/\r\n*.tmp\r\n", "sub/in/.gitignore": "!d.tmp\n"}
    folder = make(dict.fromkeys(names, "") | rules)
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / ".git/info/exclude").write_text("z\n")
    for root in (folder, folder / "sub"):
        kept = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=root, text=True)
        assert set(from_dir(root, "swe").files) == set(kept.split())
