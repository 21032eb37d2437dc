"""Real bash is the judge. Generated commands run only in the sandbox."""

import asyncio
import json
import os
import random
import re
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from sandboxes import needs_sandbox, sandbox

from dreamenv import Effect, Preflight
from dreamenv.agents.preflight.syntax import parse
from dreamenv.agents.preflight.words import Expander
from dreamenv.core.programs.searchers import needles
from dreamenv.core.programs.use import Unclear
from dreamenv.domains import shell

ROUNDS = int(os.environ.get("PREFLIGHT_ROUNDS", "1"))
"""More of them make a longer search for a fault."""
SETUP = "mkdir d e; echo one > a; echo two > b; echo three > d/a; ln -s a l; ln -s d k"
WORD_PIECES = [*"abdk/*?.,{}~=:#!-", *["'", '"'] * 2, "\\", "[ab]", "[!a]", "{a,b}", "{1..2}", "$x", "${x}", "''", " "]
PATHS = ["a", "b", "d", "e", "l", "k", "n", "m", "d/a", "k/a", "e/a", "e/", "d/.", "k/../a", ".", "*", "d/*", "../w/a"]
PATHS += ["n/a", "k/", "$x", "{a,n}", "?", "./n", "n/"]
FORMS = (
    "cp P P,cp -r P P,cp -n P P,cp -aT P P,mv P P,mv P P,mv -n P P,mv -T P P,ln P P,ln -s P P,ln -sn P P,mkdir P"
    ",mkdir -p P,cd P,echo x > P,echo x >> P,touch P,tee P,uniq P P,sort P -o P,sed -i~ s/o/0/ P,gzip -k P,x=P,false"
    ",tar cf P P,tar xf P,exit,cat P"
)
JOINS = ["; ", " && ", " || ", " | ", "\n"]
NOISE = [*" \t\n\\'\"`#;&|(){}<>$!=[]", "\\\n", "<<E\n", "\nE\n", "$(", "<<'E'", " > a ", " rm a ", "\nrm a\n", " 2"]
RUNNER = """
import glob, json, os, subprocess
for number, command in enumerate(json.load(open("commands.json"))):
    os.makedirs(folder := f"/tmp/{number}/w")
    subprocess.run(["bash", "-c", SETUP + "\\n" + command], cwd=folder, capture_output=True, timeout=30)
    files = [os.path.join(top, name) for top, _, names in os.walk(folder) for name in names]
    texts = [open(file, "rb").read() for file in files if not os.path.islink(file)]
    if not all(any(text.startswith(first) for text in texts) for first in (b"one\\n", b"two\\n", b"three\\n")):
        print(repr(command))
"""


def workspace(tmp_path):
    (folder := tmp_path / "w").mkdir()
    subprocess.run(["bash", "-c", SETUP], cwd=folder, check=True)
    return Preflight(folder, workspace=folder, environment={"HOME": "/root", "TMPDIR": "/none", "PATH": "/usr/bin"})


def random_command(chance):
    text = ""
    for count in range(chance.randint(1, 4)):
        step = "".join(chance.choice(PATHS) if letter == "P" else letter for letter in chance.choice(FORMS.split(",")))
        text += chance.choice(JOINS) * bool(count) + step
        text = chance.choice(["(%s)", "{ %s; }", "if %s; then cd e; fi", *["%s"] * 15]) % text
    if chance.random() < 0.5:
        text = chance.choice(["echo", "echo x", "cat <<E\nx\nE\necho", 'echo "x"', "echo 'x'", "echo $(ls) x"])
        for _ in range(chance.randint(1, 5)):
            place = chance.randint(4, len(text))
            text = text[:place] + chance.choice(NOISE) + text[place:]
        text += chance.choice([" rm a", "\nrm a", " a", "; rm a #'", " > a", '\nrm a #"'])
    return text


@needs_sandbox
def test_no_command_that_is_cleared_or_simulated_as_a_read_loses_data(tmp_path):
    guard, chance, cleared = workspace(tmp_path), random.Random(ROUNDS), set()
    while len(cleared) < 80 * ROUNDS:
        if guard.check(command := random_command(chance)) or shell.effect(command) is Effect.READ:
            cleared.add(command)

    async def run():
        files = {"commands.json": json.dumps(["mv a b", *sorted(cleared)]), "run.py": f"SETUP = {SETUP!r}{RUNNER}"}
        async with sandbox(files, seconds=900) as box:
            return await box.run("python3 run.py")

    assert asyncio.run(run()).output == "'mv a b'\n"  # which shows that a loss is noticed


@needs_sandbox
def test_words_become_the_arguments_that_bash_makes(tmp_path):
    machine, chance, expected = workspace(tmp_path).start(), random.Random(ROUNDS), {}
    machine.variables["x"] = "d/a"
    while len(expected) < 400 * ROUNDS:
        text = "printf '<%s>' first " + "".join(chance.choices(WORD_PIECES, k=chance.randint(1, 6)))
        try:
            words = parse(text)[0].commands[0].words[2:]
            found = [argument for word in words for argument in Expander(machine, print).arguments(word)]
        except Unclear:
            continue
        if not any("\0" in argument or argument.startswith(("/", "..")) for argument in found):
            expected[text] = "".join(f"<{argument}>" for argument in found)

    async def run():
        script = "".join(f"{text}\necho\n" for text in expected)
        async with sandbox({"words.sh": f"mkdir w; cd w; {SETUP}; x=d/a\n{script}"}, output=2**24) as box:
            return await box.run("bash words.sh")

    real = zip(expected.items(), asyncio.run(run()).output.splitlines(), strict=True)
    assert not [
        (text, ours, theirs) for (text, ours), theirs in real if re.sub("/+", "/", ours) != re.sub("/+", "/", theirs)
    ]


@given(st.lists(st.sampled_from(NOISE + PATHS + FORMS.split(",") + ["\0", "é", "\udc80"]), max_size=8).map("".join))
def test_any_text_gets_a_decision(text):
    with tempfile.TemporaryDirectory() as folder:
        assert Preflight(folder, workspace=folder).check(text).decision in ("clear", "ask", "deny")
        assert not list(Path(folder).iterdir())


@given(
    st.lists(st.sampled_from([*"aab.*+?|()^\\", "[a|]", "{0}", "\\|", "\\+", "\\w", "ab"]), min_size=1, max_size=5).map(
        "".join
    ),
    st.sampled_from("GEF"),
)
def test_whatever_grep_prints_holds_a_needle(pattern, dialect):
    if found := needles([pattern]):
        lines = "\na\nb\nab\nba\naab\nx\na|b\na.b\n(a)\n"
        printed = subprocess.run(["grep", f"-{dialect}e", pattern], input=lines, capture_output=True, text=True).stdout
        assert all(any(needle in line for needle in found) for line in printed.splitlines())
