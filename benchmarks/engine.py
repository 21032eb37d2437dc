"""Whole episodes on the embedded engine, against transformers' generate() on the same weights and prompts.

    python benchmarks/engine.py [os|web|mcp|novel]...

Decoding is greedy. The engine's time is that of `episode.step`, starting from an empty cache. generate() gets the
same prompt tokens and writes the same number of tokens, for the third and seventh steps. Prompt lookup is tried at
several draft lengths, and its best is reported.
"""

import asyncio
import copy
import sys
import time

import torch

import dreamenv
from dreamenv.models.engine import Engine

STEPS = 8
LOOKUP_LENGTHS = (16, 64)
TOPICS = ["volcanoes", "chess", "bread", "tides", "owls", "glass", "bicycles", "monsoons"]
EPISODES = {
    "os": [f"pyautogui.moveTo({120 + 80 * n}, {150 + 40 * n})" for n in range(STEPS)],
    "web": [f'browser_hover(element="link", ref="e{n + 2}")' for n in range(STEPS)],
    "mcp": [
        {"name": "assign_ticket", "arguments": {"id": f"T-{1 + n % 4}", "team": ("billing", "accounts")[n // 4]}}
        for n in range(STEPS)
    ],
}


class Watched(Engine):
    """Notes each request."""

    def __init__(self, network):
        super().__init__(network)
        self.jobs = []

    def add(self, job):
        self.jobs.append(job)
        super().add(job)


def time_generate(network, calls, **options):
    began, same = time.perf_counter(), 0
    for prompt, output in calls:
        inputs = torch.tensor([prompt])
        result = network.generate(
            inputs, attention_mask=torch.ones_like(inputs), do_sample=False, max_new_tokens=len(output), **options
        )
        same += result[0, len(prompt) :].tolist() == output
    return time.perf_counter() - began, same


def share_in_context(calls):
    """Of the output's three-token runs, those that the prompt holds."""

    def runs(tokens):
        return list(zip(tokens, tokens[1:], tokens[2:], strict=False))

    found = [run in known for prompt, output in calls for known in [set(runs(prompt))] for run in runs(output)]
    return sum(found) / len(found)


def play(model, name):
    if name in EPISODES:
        episode = dreamenv.load(name, model).episode()
        for action in EPISODES[name]:
            episode.step(action)
        return
    # In a world the model mostly copies, so novel output has to come from a conversation.
    messages = []
    for topic in TOPICS:
        messages.append({"role": "user", "content": f"Tell me something about {topic}."})
        reply = asyncio.run(model.complete(dreamenv.Request(messages, max_tokens=48)))
        messages.append({"role": "assistant", "content": reply.text})


def main():
    model = dreamenv.EmbeddedModel(settings=dreamenv.Settings(temperature=0))

    def on_worker(work, *arguments, **options):
        # torch makes a pool of threads for each thread that calls it, and two pools slow each other down.
        return model.worker.submit(work, *arguments, **options).result()

    network = on_worker(lambda: model.chat.engine.network)
    stock = on_worker(copy.deepcopy, network)
    stock.set_attn_implementation("sdpa")
    on_worker(time_generate, stock, [(list(range(10, 500)), [0] * 20)], prompt_lookup_num_tokens=10)  # warm up
    print(f"{model.name}, {network.dtype}, {network.device}, {torch.get_num_threads()} threads; seconds a step")
    print("episode  in context  tokens  engine  generate()        with lookup       same tokens")
    for name in sys.argv[1:] or [*EPISODES, "novel"]:
        model.chat.engine = engine = Watched(network)
        began = time.perf_counter()
        play(model, name)
        ours, calls = time.perf_counter() - began, [(job.prompt, job.output) for job in engine.jobs]
        some = calls[len(calls) // 4 :: max(len(calls) // 2, 1)][:2]
        fresh, same = on_worker(time_generate, stock, some)
        lookup = min(on_worker(time_generate, stock, some, prompt_lookup_num_tokens=n)[0] for n in LOOKUP_LENGTHS)
        fresh, lookup = (seconds * len(calls) / len(some) for seconds in (fresh, lookup))
        print(
            f"{name:8} {share_in_context(calls):10.0%} {sum(len(output) for _, output in calls) / STEPS:7.0f}"
            f" {ours / STEPS:7.2f} {fresh / STEPS:7.2f} ({fresh / ours:4.1f}x)  "
            f" {lookup / STEPS:7.2f} ({lookup / ours:4.1f}x)"
            f"    {same} of {len(some)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
