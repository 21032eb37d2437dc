"""Steps a second on the embedded engine: episodes one at a time, against 16 at once.

    python benchmarks/batching.py [terminal|mcp|web|os]... [--steps 3] [--episodes 16] [--alone 4]

Every episode has its own seed and its own actions, and the model samples as it does by default. Both sides start
from an empty cache, and the first few episodes stand for all of them on the slow side. Only steps that went to the
model count, failed ones included, with the time of all. A few runaway replies can outweigh the rest, which shows
in the passes a step; `--alone 16` then compares like with like.
"""

import argparse
import asyncio
import random
import time

import dreamenv
from dreamenv.core.errors import NoUsableReply
from dreamenv.models.engine import Engine

FILES = ["README.md", "backup.conf", "backup.sh", "data/orders.csv", "logs/backup.log"]
WORDS = ["backup", "rope", "ERROR", "TARGET", "archive", "tea", "green", "lantern", "invoice", "export"]
TEAMS = ["accounts", "billing", "platform"]


def terminal(pick):
    file, word, count = pick(FILES), pick(WORDS), pick(range(1, 4))
    looks = [f"cat {file}", f"head -n {count} {file}", f"tail -n {count} {file}", f"grep -n {word} {file}"]
    return pick([*looks, f"wc -l {file}", f"ls {pick(['.', 'data', 'logs'])}", f"echo {word} >> {file}"])


def mcp(pick):
    ticket = {"id": f"T-{pick(range(1, 5))}"}
    name, arguments = pick(
        [
            ("get_ticket", ticket),
            ("close_ticket", ticket),
            ("assign_ticket", ticket | {"team": pick(TEAMS)}),
            ("create_ticket", {"subject": f"The {pick(WORDS)} page is slow", "team": pick(TEAMS)}),
            ("list_tickets", {"status": pick(["open", "closed"])}),
        ]
    )
    return {"name": name, "arguments": arguments}


def web(pick):
    element, ref = pick([("Basket", 3), ("Sencha", 6), ("Add Sencha to basket", 7), ("Add Assam to basket", 9)])
    typing = f'browser_type(element="Search teas", ref="e2", text="{pick(WORDS)}")'
    return pick([typing, *(f'browser_{verb}(element="{element}", ref="e{ref}")' for verb in ("click", "hover"))])


def desktop(pick):
    click = f"pyautogui.click({pick(range(110, 880))}, {pick(range(145, 640))})"
    return pick([click, f'pyautogui.write(", {pick(WORDS)}")', f'pyautogui.hotkey("ctrl", "{pick("sazc")}")'])


ACTIONS = {"terminal": terminal, "mcp": mcp, "web": web, "os": desktop}


async def play(world, name, seed, steps):
    """The output tokens of each step that went to the model."""
    episode, pick, written = world.async_episode(seed), random.Random(seed).choice, []
    for _ in range(steps):
        try:
            seen = await episode.step(ACTIONS[name](pick))
            written += [seen.usage.output_tokens] if seen.source == "model" else []
        except NoUsableReply:
            written.append(0)
    return written


async def measure(model, name, episodes, steps, at_once):
    model.chat.engine = engine = Engine(model.chat.engine.network)
    world = dreamenv.load(name, model)
    began, cpu = time.perf_counter(), time.process_time()
    plays = [play(world, name, seed, steps) for seed in range(episodes)]
    written = [n for one in (await asyncio.gather(*plays) if at_once else [await p for p in plays]) for n in one]
    count, seconds, cpu = len(written), time.perf_counter() - began, time.process_time() - cpu
    print(
        f"{name:8} {episodes if at_once else 1:7} {count:6} {sum(written) / count:12.0f} {engine.passes / count:12.1f}"
        f" {cpu / count:11.2f} {count / seconds:8.2f}",
        end="",
    )
    return count / seconds


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("worlds", nargs="*", default=["terminal", "mcp", "web"])
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=16)
    parser.add_argument("--alone", type=int, default=4, help="how many of the episodes are played one at a time")
    options, model = parser.parse_args(), dreamenv.EmbeddedModel()
    await play(dreamenv.load("mcp", model), "mcp", -1, 2)  # loads the model and warms it up
    print("world    at once  steps  tokens/step  passes/step  CPU s/step  steps/s")
    for name in options.worlds:
        alone = await measure(model, name, options.alone, options.steps, at_once=False)
        print(flush=True)
        together = await measure(model, name, options.episodes, options.steps, at_once=True)
        print(f"  {together / alone:.1f}x", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
