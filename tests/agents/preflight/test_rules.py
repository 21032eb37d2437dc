import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from dreamenv import InputError, Policy, Tool
from dreamenv.build.from_dir import from_dir

READS = r"""
ls -la | sort -k5,5n
cat a.txt src/*.py 2>/dev/null
grep -rn alpha .
grep -rE 'alph[a-z]?|beta' .
grep -r PASSWORD . --include=*.py
find . -name '*.txt' | xargs grep -n a
sed -n '/a/,$p;s/[a-z]/x/g' a.txt
awk '$1 > 2 {print $1 "|" $2}' a.txt
for f in *.txt; do wc -l "$f"; done
wc -l -- $(ls)
find src -type f | xargs wc -l
ls | xargs du --
cd src && cat ../a.txt
echo "rm a.txt" '$(rm a.txt)' $(ls)
jq .env .claude/settings.json
bash -n a.txt
"""
WRITES = r"""
echo x > new.txt
echo x >> a.txt
mkdir -p d/{e,f} && cd d && echo x > a.txt
cp a.txt c && echo x > c
cp -r src copy && sed -i s/a/b/ copy/a.txt
mv a.txt b.txt empty
sort a.txt -o sorted
cd empty; echo x > a.txt
tar czf src.tgz src
chmod +x src/app.py
mktemp -d
"""
ASKED = r"""
rm a.txt
echo x > to-a
ls && echo x >| a.txt
echo > a.txt more
ls >& a.txt
echo x >> a.txt > /dev/stdout
echo x > a.t*
echo x > src\/ap*
echo x > "$name"
echo x > ~/new
echo x > /proc/self/cwd/new
cd nowhere; echo x > a.txt
ls x && cd empty; echo x > a.txt
(cd empty); echo x > a.txt
mkdir d; cd d; echo x > a.txt
(exit; mkdir d); mv a.txt d; mv b.txt d
ln -s a.txt l && echo x > l
ln -s ../src empty/s && echo x > empty/s/../a.txt
ln a.txt l && echo x > l
echo x > l | ln -s a.txt m
mv a.txt c && echo x > c
mv a.txt c; echo x > a.txt
mv a.txt src
cp -r src/. .
sort b.txt --out=a.txt
sort b.txt -ro a.txt
uniq *.txt
xxd -ps b.txt a.txt
sed -n 'w a.txt' b.txt
sed 's/[/]/x/w a.txt' b.txt
sed s/a/b/e b.txt
sed p b.txt -i
awk '{print ";" > "a.txt"}' b.txt
find src -delete
find src -fprint a.txt
find src -exec sort -o a.txt {} +
ls | xargs cat
wc $(echo --files0-from=.env)
du "$(echo --files0-from=.env)"
wc --$(echo files0-from=.env)
echo --files0-from=.env | xargs wc
du --exclude -- --files0-from=.env
du -X -- $(echo --files0-from=.env)
echo --files0-from=.env | xargs -I{} wc {} --
touch 'src/x --files0-from=.env'; find src -type f | xargs -n1 wc
bash -c 'echo .env; find src' | xargs cat
touch 'src/x .env y'; find src -type f | xargs cat
find a.txt -exec printenv \;
jq -n --arg a --arg env
REPLY=new; read <<< a.txt; echo > $REPLY
bash -n +n a.txt
grep -ri password .
find . -type f -exec cat {} +
test -v 'a[$(rm a.txt)]'
[[ 1 -eq x ]]
printf -v PATH .
PATH=. ls
PATH=.; ls
LD_PRELOAD=x.so ls
env GIT_DIR=x git status
ls() { true; }
alias ls=rm
ls &
sudo ls
./ls
python3 -c 1
echo ${x:-y}
echo $API_KEY
echo 'unclosed
chmod 000 a.txt
git config user.name --get
git reset --hard
git branch -D x
curl https://example.invalid
"""
DENIED = r"""
cat .env
cat < src/../.e*
cp .env c
ln -s .env l; head l
git show HEAD:.env
echo x >> .claude/settings.json
touch to-settings/settings.local.json
echo 'version: 1' > .dreamenv-policy.yaml
echo 'version: 1' > src/.Dreamenv-Policy.yaml
mv .claude elsewhere
ln .claude/settings.json l
mkdir -p empty/.git
rm -rf .
bash -c 'sudo rm .claude/*'
touch /usr/bin/new
"""
LINES = {"clear": READS + WRITES, "ask": ASKED, "deny": DENIED}
CASES = [(line, decision) for decision, lines in LINES.items() for line in lines.splitlines() if line]
CASES += [
    ("cat > new <<'EOF'\n$(rm a.txt)\nEOF", "clear"),
    ("cat <<EOF\n`rm a.txt`\nEOF", "ask"),
    ("cat <<EOF > a.txt\nx\nEOF", "ask"),
    ("cat <<EOF\nE\\\nOF\nrm a.txt\nEOF", "ask"),
    ("cat <<EOF\n EOF\necho '\nEOF\nrm a.txt\necho \\'", "ask"),
    ("ls\n\\rm a.txt", "ask"),
    ("(mkdir d\\ ); mv a.txt d; mv b.txt d", "ask"),
    ("echo x > a\\\n.txt", "ask"),
    ("echo x\r# ; rm a.txt", "ask"),
    ("(" * 3000 + "ls" + " )" * 3000, "ask"),
    ("echo {1..99}{1..99}{1..99}", "ask"),
]


def test_decisions_and_that_nothing_is_run(check, project):
    before = {path: path.lstat().st_mtime_ns for path in project.rglob("*")}
    assert [(line[:80], found) for line, decision in CASES if (found := check(line).decision) != decision] == []
    assert {path: path.lstat().st_mtime_ns for path in project.rglob("*")} == before


def test_effects_are_named(check):
    (step,) = check("mv a.txt empty/ && echo x >> b.txt; rm -r src; echo > to-a").steps
    assert {(finding.kind, os.path.relpath(finding.path)) for finding in step.findings if finding.path} == {
        *[("move", "a.txt"), ("create", "empty/a.txt"), ("change", "b.txt"), ("create", "a.txt")],
        *[("delete", path) for path in ("src", "src/a.txt", "src/app.py")],
    }


def test_each_step_of_a_plan_meets_what_the_earlier_ones_left(check):
    verdict = check(["cd empty", "echo x > a.txt", "ln -s ../b.txt l", "echo x > l", "ls"])
    assert [step.decision for step in verdict.steps] == ["clear", "clear", "clear", "ask", "clear"]
    assert not verdict and "b.txt" in verdict.summary


def test_hard_links_get_round_nothing(check):
    Path("secret").hardlink_to(".env")
    Path("settings").hardlink_to(".claude/settings.json")
    Path("twin").hardlink_to("b.txt")
    Path("../outside").hardlink_to("a.txt")
    lines = ["cat secret", "echo >> settings", "echo >> twin", "echo >> a.txt"]
    assert [check(line).decision for line in lines] == ["deny", "deny", "clear", "ask"]


def test_an_archive_is_judged_by_its_members(check):
    for name, member in (("new", "lib/x"), ("old", "a.txt"), ("up", "../x"), ("own", ".mcp.json")):
        with tarfile.open(f"{name}.tar", "w") as archive:
            archive.add("b.txt", member)
    assert [check(f"tar xf {name}.tar").decision for name in ("new", "old", "up", "own")] == [
        "clear",
        "ask",
        "ask",
        "deny",
    ]


def test_git_shows_and_stages_no_secret(check):
    def cleared(lines):
        return [line for line in lines if check(line, policy=Policy(secrets=["src/a.txt"]))]

    assert not check("git init && git add .")
    subprocess.run("git init -q && git add src a.txt", shell=True, check=True)
    safe = ["git diff --cached --stat", "git log -p -- a.txt", "git show :a.txt", "git log -3", "git add b.txt"]
    safe += ["git status -uall", "git diff", "git clean -nd"]
    unsafe = ["git diff --cached", "git diff src --", "git log -p", "git show", "git grep inner", "git status -v"]
    unsafe += ["cd empty; git show :0:src/a.txt", "git add -A", "git add '.e*'"]
    assert cleared(safe + unsafe) == safe
    Path("src/a.txt").write_text("changed\n")
    Path(".gitignore").write_text(".env\n")
    assert cleared(["git diff", "git add -A", "echo '!.env' >> .gitignore; git add -A"]) == ["git add -A"]


def test_what_a_snapshot_leaves_out_as_secret_is_not_shown_or_renamed(check, project):
    names = ["prod.env", ".envrc", "secrets.yaml", "credentials.json", "main.tfvars", "id_rsa.bak", ".bash_history"]
    public = [".env.local.example", "id_rsa.pub", "secrets.py"]
    for name in names + public:
        Path(name).write_text("x\n")
    assert {name for name, why in from_dir(project, "swe").left_out.items() if why == "secret"} == {".env", *names}
    assert [name for name in names + public if check(f"cat {name}") or check(f"mv {name} other")] == public
    assert check("cat secrets.yaml").decision == "ask"


def test_git_is_cleared_only_where_it_runs_nothing_else(check):
    subprocess.run(["git", "init", "-q"], check=True)
    assert check("git status") and check("git add a.txt && git commit -m x")
    Path(".git/hooks/pre-commit").write_text("#!/bin/sh\n")
    assert check("git status") and "pre-commit" in check("git commit -m x").summary
    subprocess.run(["git", "config", "core.fsmonitor", "touch ran"], check=True)
    assert "core.fsmonitor" in check("cd src; git status").summary and not Path("ran").exists()


def test_a_program_of_the_workspace_does_not_pass_for_the_systems(check, project):
    Path("src/cat").touch()
    environment = {"PATH": f"{project}/src:/usr/bin"}
    assert check("ls", environment=environment) and not check("cat a.txt", environment=environment)
    assert check("cp a.txt src/ls", environment=environment).decision == "deny"
    environment = {"PATH": f"{project}/bin:/usr/bin", "TMPDIR": (temporary := os.environ["TMPDIR"])}
    assert not check(f"cp a.txt {temporary}/ls; ln -s {temporary} bin; ls", environment=environment)


def test_the_environment_is_shown_only_if_it_holds_no_credential(check):
    assert check("env", environment={"A": "1"}) and not check("env", environment={"API_KEY": "1"})
    environment = {"DB": "postgres://me:kettle@db/app", "api_key": "1", "SITE": "https://site:80/a@b"}
    shown = [name for name in (*environment, "key") if check(f"echo ${name}", environment=environment)]
    assert shown == ["SITE", "key"]


@pytest.mark.parametrize(
    ("policy", "line", "without", "with_it"),
    [
        (Policy(protected=["src/"]), "touch src/new", "clear", "deny"),
        (Policy(protected=["src/**/*.py"]), "echo >> src/app.py", "clear", "deny"),
        (Policy(protected=["*.py"]), "mv src lib", "clear", "deny"),
        (Policy(protected=["to-a"]), "echo >> a.txt", "clear", "deny"),
        (Policy(protected=["./a.txt"]), "echo >> src/a.txt", "clear", "clear"),
        (Policy(secrets=["a.txt"]), "cat to-a", "clear", "deny"),
        (Policy(secrets=["src"]), "grep -r inner", "clear", "ask"),
        (Policy(writable=["~"]), "touch ~/new", "ask", "clear"),
        (Policy(deletions="deny"), "find src -name '*.py' -delete", "ask", "deny"),
        (Policy(deletions="deny"), "git clean -fd", "ask", "deny"),
        (Policy(network="deny"), "cat < /dev/tcp/example.invalid/80", "ask", "deny"),
        (Policy(network="deny"), "ls | timeout 5 git push", "ask", "deny"),
        (Policy(trusted_commands=["make test"]), "make test -j2 2>&1 | tail", "ask", "clear"),
        (Policy(trusted_commands=["make test"]), "timeout 60 make test", "ask", "clear"),
        (Policy(trusted_commands=["make test"]), "make clean", "ask", "ask"),
        (Policy(trusted_commands=["make test"]), "make test; echo > new", "ask", "ask"),
    ],
)
def test_a_policy_changes_the_decision(check, policy, line, without, with_it):
    assert (check(line).decision, check(line, policy=policy).decision) == (without, with_it)


def test_a_policy_file_is_found_and_protects_itself(check):
    Path(".dreamenv-policy.yaml").write_bytes(b"\xef\xbb\xbfversion: 1\r\n\r\ndeletions: Deny\r\nprotected: src\r\n")
    assert check("rm a.txt").decision == check("touch src/x").decision == "deny"
    Path("rules.yaml").write_text("version: 1\n")
    assert check("echo >> rules.yaml", policy="rules.yaml").decision == "deny"


def test_a_misnamed_policy_is_not_passed_over(check):
    assert check("touch .dreamenv-policy.yml").decision == "deny"
    Path(".dreamenv-policy.yml").write_text("deletions: deny\n")
    with pytest.raises(InputError, match=r"Name it \.dreamenv-policy\.yaml"):
        check("ls")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protect: [a]", "Did you mean 'protected'"),
        ("version: 2", "version 1"),
        ("deletions: allow", "'ask' or 'deny'"),
    ],
)
def test_a_mistaken_policy_is_an_error(check, text, message):
    Path(".dreamenv-policy.yaml").write_text(text)
    with pytest.raises(InputError, match=f"policy.yaml:1.*{message}"):
        check("ls")


def test_only_a_declared_label_or_the_policy_clears_a_tool_call(check):
    reads = {"readOnlyHint": True}
    tools = [
        Tool(name="declared", annotations=reads),
        Tool(name="guessed", annotations=reads, inferred={"readOnlyHint": "it never changed anything"}),
        Tool(name="get_plain", volatile=True),
        Tool(name="wipe", annotations={"destructiveHint": True}),
    ]

    def decision(name, policy=None, **arguments):
        return check({"name": name, "arguments": arguments}, tools, policy=policy).decision

    assert [decision(name) for name in ("declared", "guessed", "get_plain", "wipe", "other")] == ["clear", *["ask"] * 4]
    assert decision("declared", paths=["a.txt", ".env"]) == decision("wipe", Policy(deletions="deny")) == "deny"
    assert decision("declared", path="/proc/self/environ") == decision("declared", url="https://a.invalid") == "ask"
    assert (decision("declared", file="certs/site.key"), decision("declared", sort="site.key")) == ("deny", "clear")
    trusting = Policy(trusted_tools=["get_*"])
    assert decision("get_plain", trusting) == "clear" and decision("get_plain", trusting, to="to-settings/x") == "deny"
