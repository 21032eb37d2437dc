"""The speed and peak memory of `dreamenv bench`, against an endpoint with 64 slots and one-second replies.

    python benchmarks/bench.py [CHECKOUT]

CHECKOUT is a copy of QwenLM/Qwen-AgentWorld, whose script is then timed too. The rows have AgentWorldBench's counts and
mean sizes, and need 2 GB of temporary space. Times are of the whole command, with default settings. Exits with 1
if `infer` is below 85% of the endpoint's capacity or below 50 times upstream's rate, or if ten times
the rows take `infer` a fifth more memory. `run` and `score` also hold the replay baseline's sample, which is capped.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

SLOTS, SECONDS = 64, 1.0
ROWS_AND_KILOTOKENS = {
    "mcp": (286, 59),
    "search": (458, 39),
    "terminal": (354, 13),
    "swe": (472, 34),
    "android": (200, 23),
    "web": (200, 31),
    "os": (200, 36),
}
TURNS = (1, 7, 13, 19, 25)
UPSTREAM_ROWS = 14
TEXT = "".join(
    path.read_text(errors="replace") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-e]*.py"))
)
MESSAGE = {"role": "assistant", "content": f"<predicted_observation>{TEXT[:4000]}</predicted_observation>"}
REPLY = json.dumps({"choices": [{"index": 0, "finish_reason": "stop", "message": MESSAGE}]}).encode()


def rows(domain, count, kilotokens):
    """Five turns of each trajectory, at four characters a token, with a fifth of that in the system prompt."""

    def text(size):
        start = chance.randrange(len(TEXT) - size)
        return TEXT[start : start + size]

    chance, size = random.Random(domain), kilotokens * 4000
    for number in range(count):
        if number % len(TURNS) == 0:
            system = text(size // 5)
            prompts = [f"### Turn {turn}\n**Action:**\n```json\n{json.dumps(text(80))}\n```" for turn in range(1, 26)]
            responses = [f"**Environment Observation:**\n{text(size // 15)}" for _ in prompts]
        turn = TURNS[number % len(TURNS)]
        history = {"prompt": prompts[:turn], "response": responses[:turn], "current_prompt": prompts[turn - 1]}
        yield {"task": domain, "id": number, "system_str": system, **history, "turn_idx": turn, "total_turns": 25}


def write_data(folder, size):
    folder.mkdir()
    total = 0
    for domain, (count, kilotokens) in ROWS_AND_KILOTOKENS.items():
        total += size(count)
        with (folder / f"{domain}_test.jsonl").open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows(domain, size(count), kilotokens))
    return total


def start_endpoint():
    async def converse(reader, writer):
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                body = b'{"data": [{"id": "m"}]}'
                if head.startswith(b"post"):
                    await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                    async with slots:
                        await asyncio.sleep(SECONDS)
                    body = REPLY
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n")
                writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    loop, slots = asyncio.new_event_loop(), asyncio.Semaphore(SLOTS)
    server = loop.run_until_complete(asyncio.start_server(converse, "127.0.0.1", 0, backlog=1024))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


def measure(name, count, *command):
    """Rows a second, and peak megabytes."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, *command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    seconds, megabytes = time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    processor = usage.ru_utime + usage.ru_stime
    print(
        f"{name:15}{count:6} rows{seconds:7.1f} s{count / seconds:7.1f} rows/s{processor:7.1f} s CPU{megabytes:6.0f} MB"
    )
    return count / seconds, megabytes


def main(checkout=None):
    url, ours = start_endpoint(), ("-m", "dreamenv", "bench")
    with tempfile.TemporaryDirectory() as name:

        def flags(data, output="results"):
            return "--data-dir", data, "--model-name", "m", "--model-base-url", url, "--output-dir", data / output

        found = []
        for tenths in (1, 10):
            data = Path(name, str(tenths))
            count = write_data(data, lambda count, tenths=tenths: count * tenths // 10)
            commands = {
                "infer": ("infer", *flags(data)),
                "infer, resumed": ("infer", *flags(data)),
                "score": ("score", "--predictions", data / "results"),
                "run": ("run", *flags(data, "at-once")),
            }
            found.append({label: measure(label, count, *ours, *command) for label, command in commands.items()})
        small, large = found
        shares = {label: large[label][0] * SECONDS / SLOTS for label in ("infer", "run")}
        growths = {label: large[label][1] / small[label][1] for label in ("infer", "run", "score")}
        print("Of the endpoint's capacity:", ", ".join(f"{label} {share:.0%}" for label, share in shares.items()))
        print("Memory for 10x the rows:", ", ".join(f"{label} {growth:.2f}x" for label, growth in growths.items()))
        passed, rate = shares["infer"] >= 0.85 and growths["infer"] <= 1.2, large["infer"][0]
        if checkout:
            data = Path(name, "few")
            count = write_data(data, lambda count: UPSTREAM_ROWS // len(ROWS_AND_KILOTOKENS))
            theirs, _ = measure("upstream", count, "-B", Path(checkout, "eval/eval.py"), "infer", *flags(data))
            # Its start-up weighs more on a few rows, so it is also credited with the most that a serial client can do.
            print(f"{rate / theirs:.0f}x upstream's measured rate, and {rate * SECONDS:.0f}x its highest possible")
            passed &= rate * SECONDS >= 50
    sys.exit(not passed)


if __name__ == "__main__":
    main(*sys.argv[1:])
