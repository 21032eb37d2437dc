"""What dreamenv itself costs, apart from any model, at a usual size and at ten times that.

python benchmarks/steps.py
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dreamenv

SIZES = (1_000, 10_000)


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(*arguments):
    return timed(
        lambda: subprocess.run([sys.executable, "-m", "dreamenv", *arguments], check=True, capture_output=True)
    )


def lookup(number):
    return {"name": "get_part", "arguments": {"id": number}}


def chat_log(numbers):
    messages = []
    for number in numbers:
        messages.append({"role": "assistant", "tool_calls": [{"id": "c", "function": lookup(number)}]})
        messages.append(
            {"role": "tool", "tool_call_id": "c", "content": json.dumps({"id": number, "note": "x " * 100})}
        )
    return json.dumps(messages) + "\n"


def measure(folder, size):
    logs, actions, world, project = (folder / name for name in ("logs.jsonl", "actions.jsonl", "api.yaml", "project"))
    logs.write_text("".join(chat_log(range(start, start + 10)) for start in range(0, size // 2, 5)))
    actions.write_text("".join(json.dumps(lookup(n // 2)) + "\n" for n in range(size)))
    for number in range(size):
        path = project / f"package{number % 50}" / f"module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"def work_{number}(value):\n    return value + {number}\n" * 20)

    def steps(name, make_action):
        episode = dreamenv.load(name, dreamenv.ScriptedModel(lambda messages: "{}", window=8_192)).episode()
        return timed(lambda: [episode.step(make_action(n)) for n in range(size)])

    def write(number):
        return {"name": "write_file", "arguments": {"file_path": f"new{number}", "content": "x"}}

    return {
        "world from-traces, N calls": command("world", "from-traces", logs, "-o", world),
        "world from-dir, N files": command("world", "from-dir", project, "--domain", "swe", "-o", folder / "swe.yaml"),
        "run --json, N known steps": command("run", world, actions, "--json"),
        "Python, N known steps": steps(world, lambda n: lookup(n // 2)),
        "Python, N file writes": steps(folder / "swe.yaml", write),
        "Python, N model steps": steps("mcp", lambda n: {"name": "close_ticket", "arguments": {"id": f"T-{n + 10}"}}),
    }


def main():
    print(f"{'--help':30}{min(command('--help') for _ in range(5)):10.2f}")
    results = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(folder), size))
    print(f"{'seconds, N =':30}" + "".join(f"{size:10}" for size in SIZES))
    for name in results[0]:
        print(f"{name:30}" + "".join(f"{result[name]:10.2f}" for result in results))


if __name__ == "__main__":
    main()
