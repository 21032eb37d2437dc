"""What dreamenv itself costs, feature by feature and through each interface, at a usual size and at ten times that.

    python benchmarks/features.py [WORD]... [--openenv PYTHON] [--seed N] [--scale 1.0]

A WORD keeps the rows that hold it. PYTHON has dreamenv with the openenv extra, and this one needs the mcp extra. The
inputs are drawn from the seed. The model is an endpoint on loopback that answers at once, in a window of 8,192 tokens:
engine.py and training.py time real ones. Exits with 1 if ten times the work took more than twelve times as long.
"""

import argparse
import json
import math
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from string import ascii_lowercase

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))

from fake_endpoint import FakeEndpoint, says  # noqa: E402

MOST_GROWTH, TRIES = 12, 3
STEPS = 200
INTERFACES = {"python": "Python", "run": "`run`", "stdio": "MCP, stdio", "http": "MCP, HTTP", "openenv": "OpenEnv"}
EPISODES = {
    "recorded": "parts.yaml lookups.jsonl",
    "refused by a schema": "faulty.yaml malformed.jsonl",
    "file tools": "files.yaml edits.jsonl",
    "file tools, under faults": "faulty.yaml edits.jsonl",
    "searches of an invented world": "fiction/fiction-0000.yaml searches.jsonl",
    "put to the model": "parts.yaml changes.jsonl",
    "replayed from a store": "parts.yaml changes.jsonl answers.db",
}
MODEL = "--model m --base-url {url}"
NAIVE = f"{HERE.parent}/examples/stress/world.yaml --agent {HERE.parent}/examples/stress/editors.py:naive"
# Each with its usual N and what that counts. Some read what an earlier one wrote.
COMMANDS = {
    "import": (1000, "calls", "import logs.jsonl -o traces.jsonl"),
    "export": (1000, "calls", "export traces.jsonl --to atif -o atif.jsonl"),
    "prepare": (1000, "calls", "prepare traces.jsonl -o data"),
    "world from-traces": (1000, "calls", "world from-traces logs.jsonl -o parts.yaml"),
    "world from-dir": (1000, "files", "world from-dir project --domain swe -o files.yaml"),
    "world check": (1000, "files", "world check files.yaml"),
    "world invent": (10, "worlds", "world invent -o fiction --count {n}"),
    "world vary": (100, "tasks", "world vary swe mcp -o varied --count {n}"),
    "record terminal": (5, "episodes", "record terminal -o shell.jsonl --episodes {n}"),
    "fidelity": (200, "steps", f"fidelity parts.yaml other-logs.jsonl --stepwise -o steps.jsonl {MODEL}"),
    "compare": (200, "steps", "compare steps.jsonl steps.jsonl"),
    "bench make": (100, "rows", "bench make other-logs.jsonl -o rows"),
    "bench run": (100, "rows", f"bench run --data-dir rows -o results {MODEL}"),
    "stress": (10, "seeds", f"stress {NAIVE} --seeds {{n}}"),
    "rollout": (100, "attempts", f"rollout {NAIVE} --seeds {{n}}"),
    "preflight": (20, "commands", "preflight --workspace project --plan plan.jsonl"),
}
NEEDS = {
    "export": ["import"],
    "prepare": ["import"],
    "world check": ["world from-dir"],
    "fidelity": ["world from-traces"],
    "compare": ["fidelity"],
    "bench run": ["bench make"],
    "episodes": ["world from-traces", "world from-dir", "world invent"],
}
VERDICTS = ("stress", "preflight")
"""Their exit code 1 is a finding, not a failure."""


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def write_inputs(folder, times, chance):
    words = ["".join(chance.choices(ascii_lowercase, k=chance.randint(2, 9))) for _ in range(2000)]
    steps, size = range(int(STEPS * times)), int(1000 * times)

    def text(count):
        return " ".join(chance.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=count))

    def write(name, rows):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))

    parts = [json.dumps({"id": number, "note": text(30)}) for number in range(size + 5)]

    def chat_log(numbers):
        for number in numbers:
            yield {"role": "assistant", "tool_calls": [{"id": "c", "function": call("get_part", id=number)}]}
            yield {"role": "tool", "tool_call_id": "c", "content": parts[number]}

    write("logs.jsonl", ([*chat_log(range(first, first + 10))] for first in range(0, size // 2, 5)))
    write("other-logs.jsonl", ([*chat_log(chance.sample(range(size), 10))] for _ in steps[::10]))
    paths = [f"package{number % 50}/module{number}.py" for number in range(size)]
    for path in paths:
        (folder / "project" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "project" / path).write_text("".join(f"# {text(6)}\n" for _ in range(20)))

    def edit():
        path = chance.choice(paths)
        read = chance.random() < 0.7
        return call("read_file", file_path=path) if read else call("write_file", file_path=path, content=text(40))

    write("lookups.jsonl", (call("get_part", id=chance.randrange(size // 2)) for _ in steps))
    write("malformed.jsonl", (call("read_file", file_path=number) for number in steps))
    write("edits.jsonl", (edit() for _ in steps))
    write("searches.jsonl", (call("web_search", query=f"{text(2)} founded in {1800 + n % 200}") for n in steps))
    write("changes.jsonl", (call("get_part", id=size + number, note=text(4)) for number in steps))
    write("plan.jsonl", (f"grep -n {text(1)} project/{chance.choice(paths)} > project/{n}.txt" for n in steps[::10]))


class Run:
    def __init__(self, folder, times, endpoint, seed):
        self.folder, self.times, self.url, self.seconds = folder, times, endpoint.url, {}
        folder.mkdir()
        write_inputs(folder, times, Random(seed))

    def python(self, *arguments, program=sys.executable, allowed=(0,)):
        done = subprocess.run([program, *arguments], cwd=self.folder, capture_output=True, text=True)
        if done.returncode not in allowed:
            sys.exit(f"{shlex.join(map(str, arguments))} failed:\n{done.stderr}")
        return done.stdout

    def require(self, name):
        for needed in NEEDS.get(name, ()):
            self.command(needed)

    def command(self, name):
        if name not in self.seconds:
            self.require(name)
            count, _, line = COMMANDS[name]
            arguments = shlex.split(line.format(n=max(int(count * self.times), 1), url=self.url))
            began = time.perf_counter()
            self.python("-m", "dreamenv", *arguments, allowed=(0, 1) if name in VERDICTS else (0,))
            self.seconds[name] = time.perf_counter() - began
        return self.seconds[name]

    def episode(self, name, interface, program):
        self.require("episodes")
        world, actions, *store = EPISODES[name].split()
        if not (faulty := self.folder / "faulty.yaml").exists():
            kinds = "error", "lost_reply", "stale", "truncated", "paginate"
            faults = json.dumps([{"kind": kind, "rate": 0.1} for kind in kinds])
            faulty.write_text(f"{(self.folder / 'files.yaml').read_text()}faults: {faults}\n")
        arguments = [world, actions, self.url, *store]
        if store and not (self.folder / store[0]).exists():
            self.python(HERE / "interfaces.py", "python", *arguments)
        return float(self.python(HERE / "interfaces.py", interface, *arguments, program=program))

    def start(self, *arguments):
        def once():
            began = time.perf_counter()
            self.python(*arguments)
            return time.perf_counter() - began

        return min(once() for _ in range(5))


def report(runs, options):
    """Prints the tables, and gives each growth."""
    growths = []

    def cell(small, large):
        growths.append(large / small)
        return f"{small:.2f}, {large:.2f}" + f" **({growths[-1]:.0f}x)**" * (growths[-1] > MOST_GROWTH)

    def table(heads, rows, cells):
        if chosen := [name for name in rows if any(word in name for word in options.words or [""])]:
            print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
        for name in chosen:
            print(f"| {' | '.join(cells(name))} |", flush=True)

    def command(name):
        count, unit, _ = COMMANDS[name]
        return f"`{name}`", f"{max(count * options.scale, 1):,.0f} {unit}", cell(*(run.command(name) for run in runs))

    def best(name, interface):
        """Steps that cost the same throughout grow tenfold, so noise alone can pass the limit."""
        small = large = math.inf
        for _ in range(TRIES):
            times = [run.episode(name, interface, programs[interface]) for run in runs]
            small, large = min(small, times[0]), min(large, times[1])
            if large <= MOST_GROWTH * small:
                break
        return cell(small, large)

    def episode(name):
        return name, *(best(name, interface) for interface in programs)

    programs = dict.fromkeys(INTERFACES, sys.executable) | {"openenv": options.openenv}
    programs = {interface: program for interface, program in programs.items() if program}
    ours, typer = runs[0].start("-m", "dreamenv", "--help"), runs[0].start("-c", "import typer")
    print(f"`--help` takes {ours:.3f} s, {ours / typer:.1f}x the time of importing typer.")
    table(["Command", "N", "Seconds at N, and at 10 N"], COMMANDS, command)
    sizes = " and ".join(f"{STEPS * run.times:,.0f}" for run in runs)
    table([f"Seconds for {sizes} steps", *map(INTERFACES.get, programs)], EPISODES, episode)
    return growths


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--openenv", type=lambda path: Path(path).absolute(), metavar="PYTHON")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="a multiple of the usual sizes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, FakeEndpoint() as endpoint:
        endpoint.card["max_model_len"] = 8192
        endpoint.respond = lambda body: (endpoint.requests.clear(), says(json.dumps({"note": "in stock " * 20})))[1]
        runs = [Run(Path(scratch, str(n)), n * options.scale, endpoint, options.seed) for n in (1, 10)]
        sys.exit(max(report(runs, options), default=0) > MOST_GROWTH)


if __name__ == "__main__":
    main()
