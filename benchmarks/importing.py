"""The time and peak memory of `dreamenv import` on a large JSON Lines file.

    python benchmarks/importing.py [MEGABYTES] [chat|spans]

The default is 1000 MB of chat logs. `spans` are OpenTelemetry's, interleaved, which must be gathered into runs.
The temporary folder needs room for three times the size. Exits with 1 above 300 MB of memory.
"""

import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import time
from itertools import count
from pathlib import Path

LIMIT_MB = 300
STEPS = 10
# Real code, which mentions keys, tokens and passwords as often as logs of coding agents do.
TEXT = "".join(path.read_text(errors="replace") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))


def output(rng):
    start = rng.randrange(len(TEXT))
    secret = f"\nGITHUB_TOKEN=ghp_{rng.getrandbits(144):036X}" if rng.random() < 0.01 else ""
    return TEXT[start : start + rng.randrange(100, 4000)] + secret


def chat(rng):
    while True:
        messages = [{"role": "user", "content": "Find the bug."}]
        for step in range(STEPS):
            call = {"id": f"c{step}", "function": {"name": "read", "arguments": json.dumps({"path": f"{step}.py"})}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": f"c{step}", "content": output(rng)})
        yield {"messages": messages}, STEPS


def spans(rng):
    for number in count():
        facts = {"operation.name": "execute_tool", "tool.name": "read", "tool.call.arguments": "{}"}
        facts["tool.call.result"] = output(rng)
        span = {
            "traceId": f"{number // (100 * STEPS) * 100 + number % 100:032x}",
            "startTimeUnixNano": str(number),
            "attributes": [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in facts.items()],
        }
        yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}, 1


def main(megabytes="1000", kind="chat"):
    with tempfile.TemporaryDirectory() as folder:
        logs, size, steps = Path(folder, "logs.jsonl"), 0, 0
        with logs.open("w") as file:
            for record, added in {"chat": chat, "spans": spans}[kind](random.Random(0)):
                size, steps = size + file.write(json.dumps(record) + "\n"), steps + added
                if size >= float(megabytes) * 1e6:
                    break
        began = time.perf_counter()
        command = [sys.executable, "-m", "dreamenv", "import", logs, "-o", Path(folder, "traces.jsonl")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            said = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]  # of this child alone; the total may include the calling shell's
        seconds = time.perf_counter() - began
    assert f"Steps: {steps}." in said, said
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{size / 1e6:.0f} MB of {kind}, {steps:,} steps: {seconds:.1f} s, {size / 1e6 / seconds:.1f} MB/s")
    print(f"Peak memory: {peak:.0f} MB (limit {LIMIT_MB})")
    sys.exit(peak > LIMIT_MB)


if __name__ == "__main__":
    main(*sys.argv[1:])
