import os
import subprocess
from pathlib import Path

import pytest

from dreamenv import Effect
from dreamenv.domains import shell

READS = [
    "ls -la",
    "cat a.txt | grep -c 'x > y' | wc -l",
    "head -n 1 *.txt 2>/dev/null && pwd",
    "find . -name '*.txt'",
    "sed -n '1,2p' a.txt",
    "sort -r a.txt | uniq -c",
    "wc -l < a.txt",
    'echo "rm a.txt"',
    "git status 2>&1",
    "awk '{print $1,$2}' a.txt | sed s/x/y/",
    "ls \\\n  -l",
]
WRITES = [
    "rm a.txt",
    "cd /tmp",
    "echo x > a.txt",
    "cat a.txt >> b.txt",
    "ls; touch c",
    "ls\ntouch c",
    "cat a.txt | tee b.txt",
    "echo $(touch c)",
    "echo `touch c`",
    "cat <(touch c)",
    "sort -o a.txt a.txt",
    "sort '-ro' a.txt a.txt",
    "uniq a.txt b.txt",
    "uniq *.txt",
    "sed -i s/x/y/ a.txt",
    "sed -n '1w c' a.txt",
    "sed -n 1p -i a.txt",
    "find . -delete",
    "git diff --output=c",
    "git checkout .",
    "X=1",
    "PATH=. ls",
    "./ls",
    "echo 'unclosed",
    "ls |",
    "tail -f a.txt",
    "python -m pytest",
    "ls\n\\rm a.txt",
    "ls\rrm a.txt",
    "echo \\ #; rm a.txt",
    "find . \\\n-delete",
    "sort {-o,a.txt} b.txt",
    'sort a.txt $"-o" b.txt',
    "git clean -d",
]
DAEMONS = ["sudo systemctl start app", "docker run -itd app", "redis-server --daemonize yes", "X=1 /bin/tmux new -d"]
DAEMONS += ["timeout 9 setsid x", "bash -c 'x &'", "cd /proc"]


@pytest.mark.parametrize(
    ("command", "effect"),
    [(command, Effect.READ) for command in READS]
    + [(command, Effect.WRITE) for command in WRITES]
    + [(command, Effect.VOLATILE) for command in ("date +%s", "ps aux | grep x", "cat /proc/uptime", "find . -mmin -1")]
    + [(command, Effect.VOLATILE) for command in ("find . -exec stat {} +", "git log --format=%ar")]
    + [(command, Effect.UNSETTLE) for command in ("./serve &", "nohup x", "alias ls=rm", "ls() { rm a; }", *DAEMONS)],
)
def test_effects(command, effect):
    assert shell.effect(command) is effect


@pytest.mark.parametrize("command", READS)
def test_real_bash_agrees_that_reads_change_nothing(command):
    Path("a.txt").write_text("x\ny\n")
    subprocess.run(["bash", "-c", command], capture_output=True, stdin=subprocess.DEVNULL, timeout=10)
    assert os.listdir() == ["a.txt"]  # noqa: PTH208
    assert Path("a.txt").read_text() == "x\ny\n"
