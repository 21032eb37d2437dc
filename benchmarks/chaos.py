"""Kill each long command at random points, fill the disk under it and break its endpoint, then run it again.

    python benchmarks/chaos.py [--rounds N] [--seed N] [--jobs N] [--only COMMAND]...

A trial passes if the command ends in time, with one line of error, no traceback and no key in any file or message,
and running it again gives what an undisturbed run gives, with no finished answer paid for twice and no draft left.
Each round kills, interrupts and starves each command once, and meets it with three of the endpoint's faults, taken in
turn. The disk is filled by a limit on the size of files. Needs the mcp and search extras. Exits with 1 on a failure.
"""

import argparse
import http.client
import json
import multiprocessing.connection
import os
import re
import resource
import shlex
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "tests"), str(ROOT / "examples")]

import bench_rows  # noqa: E402
import helpdesk  # noqa: E402
from fake_endpoint import says  # noqa: E402
from notes_server import NOTES  # noqa: E402
from unruly_endpoint import FAULTS, UnrulyEndpoint  # noqa: E402

KEY = "k3y-f0r-th3-chaos-run"
PATIENCE = 120
"""Seconds, after which a command has hung."""
IN_FLIGHT = 4
"""Requests that may be under way when a command is stopped."""
MODEL, JUDGE = "--model m --base-url {url}", "--judge-model j --judge-base-url {url}"
COMMANDS = {
    "run --store": f"run in/world.yaml in/actions.jsonl --store store --json {MODEL}",
    "import": "import in/logs.jsonl -o out.jsonl --force",
    "export": "export in/logs.jsonl --to atif -o out.jsonl --force",
    "record": "record search in/pages -o out.jsonl --episodes 40",
    "world from-traces": "world from-traces in/logs.jsonl -o out.yaml --force",
    "world from-dir": "world from-dir in/pages -o out.yaml --force",
    "world from-mcp": f"world from-mcp -o out.yaml --force -- {sys.executable} {ROOT}/tests/notes_server.py in/notes",
    "world invent": "world invent -o out --count 3",
    "world vary": "world vary mcp -o out --count 20 --per-world 4",
    "prepare": "prepare in/traces.jsonl -o out --force",
    "fidelity": f"fidelity in/world.yaml in/traces.jsonl --trajectories 8 -o out.jsonl --force --jobs 2 {MODEL}",
    "bench infer": f"bench infer --data-dir in/rows -o out --jobs 2 {MODEL}",
    "bench judge": f"bench judge --predictions in/predictions.jsonl -o out --jobs 2 {JUDGE}",
    "bench run": f"bench run --data-dir in/rows -o out --jobs 2 {MODEL} {JUDGE}",
    "stress": f"stress in/world.yaml --agent in/agent.py:agent --seeds 8 --depth 1 --store store --json {MODEL}",
    "rollout": f"rollout in/world.yaml --agent in/agent.py:agent --seeds 8 --group 2 --jobs 2 -o out.jsonl {MODEL}",
    "serve": f"serve in/world.yaml --port 0 --store store -o out.jsonl {MODEL}",
}
PRINTS_ITS_RESULT = ("run --store", "stress")
REAPING = threading.Lock()
"""Starting a process polls the others, and two threads that poll one can lose its exit code."""
EPISODES = 30
WORLD = """domain: mcp
tools: [{name: get, annotations: {readOnlyHint: true}}, {name: put}]
tasks: [{name: t, instruction: Put., checks: [{state: {read: {name: get, arguments: {id: item-0}}, contains: item}}]}]
"""
AGENT = "def agent(instruction, tools, step):\n    step('get', {'id': 'item-1'}), step('put', {'id': 'item-2'})\n"


class Ending(NamedTuple):
    code: int | None
    out: str
    err: str
    seconds: float


def write_inputs(folder):
    def call(number):
        return {"name": ("get", "put")[number % 2], "arguments": {"id": f"item-{number}"}}

    def run(number):
        turns = [{"action": call(number + n), "observation": {"text": f"was {number + n}"}} for n in range(3)]
        return {"domain": "mcp", "turns": turns, "meta": {"source": f"source {number % 50}"}}

    rows = [bench_rows.row(f"r{number}", turn) for number in range(10) for turn in (1, 2, 3)]
    bench_rows.write(folder / "rows/terminal_test.jsonl", rows)
    bench_rows.write(folder / "predictions.jsonl", [{**row, "gen": "shown"} for row in rows])
    bench_rows.write(folder / "actions.jsonl", map(call, range(30)))
    bench_rows.write(folder / "traces.jsonl", map(run, range(600)))
    bench_rows.write(folder / "logs.jsonl", map(helpdesk.chat_log, helpdesk.RUNS * 50))
    files = {"world.yaml": WORLD, "agent.py": AGENT, "notes": json.dumps(NOTES)}
    files |= {f"pages/{n}.md": f"# Kettle {n}\n\n" + f"Kettle {n} boils in {n % 7} minutes.\n" * 40 for n in range(60)}
    (folder / "pages").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)


def answer(body):
    """The same for the same action, whatever else the prompt holds."""
    items = re.findall(r"item-\d+", body["messages"][-1]["content"])
    return says(f"holds {items[-1]}") if items else bench_rows.play_both(body)


def be_the_command(arguments, folder, environment, room, out, err):
    os.setsid()
    os.chdir(folder)
    os.environ.update(environment)
    os.dup2(out.fileno(), 1), os.dup2(err.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv, sys.dont_write_bytecode = ["dreamenv", *arguments], True
    if room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    from dreamenv.cli import main
    from dreamenv.core import files

    files._BEGAN = time.time()  # it was imported before the fork
    print(flush=True)  # it has begun
    main()


def play(name, folder, server, stop=None, room=None):
    """One run. `stop` is a signal and the seconds before it is sent, to all the command's processes as a shell does."""
    url = server.url.replace("//", f"//me:{KEY}@") + f"?token={KEY}"
    environment = {"DREAMENV_API_KEY": KEY, "DREAMENV_TIMEOUT": "0.5" if server.fault else "60", "TMPDIR": str(folder)}
    context = multiprocessing.get_context("forkserver")
    (out, its_out), (err, its_err) = context.Pipe(False), context.Pipe(False)
    given = shlex.split(COMMANDS[name].format(url=url)), folder, environment, room, its_out, its_err
    with REAPING:
        (process := context.Process(target=be_the_command, args=given)).start()
    its_out.close(), its_err.close()

    def send(number):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)

    with open(out.fileno(), closefd=False) as results, open(err.fileno(), closefd=False) as news:
        results.readline()
        began = time.monotonic()
        timers = [threading.Timer(PATIENCE, send, [signal.SIGKILL])]
        timers += [threading.Timer(stop[1], send, [stop[0]])] if stop else []
        for timer in timers:
            timer.start()
        with ThreadPoolExecutor(1) as reader:
            told = reader.submit(news.read)
            printed = be_a_client(results.readline(), folder, send) if name == "serve" else ""
            printed += results.read()
        multiprocessing.connection.wait([process.sentinel])
        with REAPING:
            process.join()
        for timer in timers:
            timer.cancel()
    return Ending(process.exitcode, printed, told.result(), time.monotonic() - began)


def be_a_client(link, folder, send):
    """Finish each episode that the file lacks, stop the server, and give the seeds that it said were finished."""
    finished = []
    with suppress(OSError, TypeError, http.client.HTTPException):
        connection = http.client.HTTPConnection("127.0.0.1", int(re.search(r":(\d+)/", link)[1]))
        connection.request("GET", "/worlds")
        connection.getresponse().read()  # it is up
        for seed in sorted(set(range(EPISODES)) - served(folder)):
            place = f"/worlds/world/finish?episode=e{seed}&seed={seed}&task=t"
            connection.request("POST", place, '{"answer": "Done."}', {"Content-Type": "application/json"})
            if (reply := connection.getresponse()).read() and reply.status != 200:
                break
            finished.append(seed)
        send(signal.SIGTERM)
    return f"Finished: {json.dumps(finished)}\n"


def served(folder):
    return {json.loads(line)["meta"]["seed"] for line in (folder / "out.jsonl").read_text().split("\n")[:-1]}


def results_of(name, folder, ending):
    """Whether an answer was new or kept may differ between runs, and so may the order of episodes."""
    paths = [path for path in folder.glob("out*/**/*") if path.is_file()] + list(folder.glob("out.*"))
    texts = {path.name: path.read_text() for path in paths if path.suffix in (".jsonl", ".yaml")}
    if name == "world from-mcp":  # its server tells the time
        texts.pop("out.traces.jsonl", None)
    texts |= {"printed": ending.out} if name in PRINTS_ITS_RESULT else {}
    varying = r'"source": "(model|known)"|, "usage": (\{[^}]*\}|null)'
    return {file: sorted(re.sub(varying, "", text).splitlines()) for file, text in texts.items()}


def trial(name, folder, clean, stop=None, room=None, fault=None):
    """Whether the trouble came in time to stop the command, and what went wrong."""
    expected, requests, code = clean
    with UnrulyEndpoint(*fault or ()) as server:
        server.respond = answer
        first = play(name, folder, server, stop, room)
        said = [line for line in first.err.splitlines() if re.match("error:|warning: attempts not scored", line)]
        acknowledged = json.loads(first.out.split("\n")[0][10:]) if name == "serve" else []
        lost = acknowledged and set(acknowledged) - served(folder) and not said
        was_whole, server.fault = results_of(name, folder, first) == expected, None
        second = play(name, folder, server)
    was_stopped = first.code != code or bool(said) or (name == "serve" and len(acknowledged) < EPISODES)
    files = [path for path in folder.rglob("*") if path.is_file()]
    problems = {
        "hung": first.seconds >= PATIENCE,
        "showed a traceback": "Traceback" in first.err or "Exception ignored" in first.err,
        "did not say why in one line": first.code != code and not stop and (not said or first.err.count("error:") > 1),
        "lost an episode in silence": lost,
        "showed the key": KEY in first.out + first.err or any(KEY.encode() in path.read_bytes() for path in files),
        f"then exited with {second.code}": second.code != code,
        "gave other results": results_of(name, folder, second) != expected,
        # With no room for an answer, an attempt is tried a few times before the run stops.
        "paid twice": not was_whole and len(server.requests) > requests + IN_FLIGHT * (3 if room is not None else 1),
        "left a draft": any(path.name.endswith((".tmp", ".unfinished")) for path in files),
    }
    found = ", ".join(problem for problem, happened in problems.items() if happened)
    return was_stopped, found and f"{found}\n{first.err[-1500:]}{second.err[-500:] if second.code != code else ''}"


def plan(name, new_folder, rounds, chance, faults):
    with UnrulyEndpoint() as server:
        server.respond = answer
        ending = play(name, folder := new_folder(), server)
    if ending.code != 0:
        sys.exit(f"{name} fails with no chaos at all:\n{ending.err}")
    clean = results_of(name, folder, ending), len(server.requests), ending.code
    largest = max(path.stat().st_size for path in folder.rglob("*") if path.is_file() and "in" not in path.parts)
    for _ in range(rounds):
        yield "SIGKILL", "", clean, {"stop": (signal.SIGKILL, chance.uniform(0, ending.seconds))}
        yield "Ctrl-C", "", clean, {"stop": (signal.SIGINT, chance.uniform(0, ending.seconds))}
        yield "full disk", "", clean, {"room": chance.randrange(largest)}
        for fault in (next(faults) for _ in range(3 * bool(server.requests))):
            yield "endpoint", fault, clean, {"fault": (FAULTS[fault], chance.randrange(len(server.requests)))}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, default in (("--rounds", 1), ("--seed", 0), ("--jobs", 4)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--only", action="append", choices=COMMANDS, metavar="COMMAND")
    options = parser.parse_args()
    # Imported once, so that the time, and so the kills, go to the work itself.
    heavy = "cli agents.rollout agents.stress models.connection evaluate.fidelity evaluate.bench.run build.vary.batch"
    heavy += " evaluate.bench.scores evaluate.report build.fiction.batch agents.proof serve.app serve.mcp serve.server"
    multiprocessing.set_forkserver_preload([f"dreamenv.{module}" for module in heavy.split()])
    names, faults, counts = options.only or list(COMMANDS), cycle(FAULTS), Counter()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        write_inputs(inputs := Path(scratch, "in"))

        def new_folder():
            shutil.copytree(inputs, (folder := Path(tempfile.mkdtemp(dir=scratch))) / "in")
            return folder

        trials = [
            (name, kind, f"{detail or trouble}", pool.submit(trial, name, new_folder(), clean, **trouble))
            for name in names
            for kind, detail, clean, trouble in plan(
                name, new_folder, options.rounds, Random(f"{options.seed} {name}"), faults
            )
        ]
        for name, kind, detail, future in trials:
            was_stopped, problem = future.result()
            counts.update(
                {(name, kind): 1, (name, kind, "passed"): int(not problem), (name, kind, "hit"): int(was_stopped)}
            )
            if problem:
                print(f"{name}, {kind}, {detail}: {problem}", file=sys.stderr)
    kinds = "SIGKILL", "Ctrl-C", "full disk", "endpoint"
    print("Trials passed of those made (and how many stopped the command before its end)\n")
    print(f"| Command | {' | '.join(kinds)} |\n|---|{'---|' * len(kinds)}")
    for name in names:
        cells = ((counts[name, kind, "passed"], counts[name, kind], counts[name, kind, "hit"]) for kind in kinds)
        print(f"| `{name}` | {' | '.join('{} of {} ({})'.format(*cell) if cell[1] else '' for cell in cells)} |")
    sys.exit(any(future.result()[1] for *_, future in trials))


if __name__ == "__main__":
    main()
