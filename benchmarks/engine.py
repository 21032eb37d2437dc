"""Whole episodes in each domain: the embedded engine, transformers and llama.cpp on the pocket model's weights.

    python benchmarks/engine.py [DOMAIN]...      (needs llama.cpp's programs on PATH)

Decoding is greedy, and every episode starts from an empty cache. The engine's time is that of `episode.step`. The
others are then given the prompt tokens of each of its requests, and write no more tokens than it did. They keep their
caches between requests, guess ahead from the context, and have as many threads as torch. Each is tried with two
settings, and its best in each domain counts. Times are in seconds for each request to the model.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path

import dreamenv
from dreamenv.core.errors import NoUsableReply
from dreamenv.models.embedded import locate
from dreamenv.simulate import predict

sys.path.append(str(Path(__file__).parents[1] / "tests"))

MAX_TOKENS = 400
"""So that one reply that runs away does not outweigh the rest."""
LOOKUP_LENGTHS = (12, 48)
LONG_DRAFTS = "--spec-draft-n-max 64 --spec-ngram-simple-size-n 12 --spec-ngram-simple-size-m"
SHORT_DRAFTS = "--spec-ngram-mod-n-match 2 --spec-ngram-mod-n-min 1 --spec-ngram-mod-n-max 6"
LLAMA_SETTINGS = {
    "Q8_0": f"-fa on --spec-type ngram-simple {LONG_DRAFTS} 48",
    # Batches under 32 tokens are kept from BLAS, which is slower than llama.cpp's own bfloat16 products.
    "BF16": f"-fa off -ub 31 --spec-type ngram-simple,ngram-mod {LONG_DRAFTS} 30 {SHORT_DRAFTS}",
}


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def tap(index):
    return {"action_type": "click", "index": index}


EPISODES = {
    "terminal": [
        "ls -l",
        "tail -n 2 logs/backup.log",
        "grep -rn archvie .",
        "cp backup.conf backup.conf.old",
        "sed -i s/archvie/archive/ backup.conf",
        "diff backup.conf.old backup.conf",
        "bash backup.sh",
        "cut -d, -f2 data/orders.csv | sort | uniq -c",
    ],
    "swe": [
        "ls tally tests",
        "python -m pytest -q",
        "grep -n middle tally/stats.py",
        call("edit", file_path="tally/stats.py", old_string="len(ordered) // 2", new_string="(len(ordered) - 1) // 2"),
        "python -c 'from tally import median; print(median([4, 1, 3, 2]))'",
        "tail -n 4 tally/stats.py",
        "python -m pytest -q -k median",
        "git status --short",
    ],
    "mcp": [
        call("create_ticket", subject="Cannot change the card on file", team="accounts"),
        call("assign_ticket", id="T-5", team="billing"),
        call("list_tickets", status="open"),
        call("close_ticket", id="T-1"),
        call("get_ticket", id="T-9"),
        call("list_tickets", status="closed"),
    ],
    "search": [
        call("web_search", query="Skerrow Isles lighthouse heights"),
        call("web_extractor", url="https://lights.skerrow.example/low-sound"),
        call("web_search", query="steamer wreck 1887 lens"),
        call("web_extractor", url="https://archive.skerrow.example/wrecks/petrel"),
        call("web_search", query="walking from Port Ansel"),
        call("web_extractor", url="https://visit.skerrow.example/walks"),
    ],
    "web": [
        'browser_type(element="Search teas", ref="e2", text="Dragon Well", submit=True)',
        "browser_navigate_back()",
        'browser_click(element="Add Assam to basket", ref="e9")',
        'browser_click(element="Basket", ref="e3")',
        'browser_navigate(url="https://teashop.example/checkout")',
    ],
    "os": [
        "pyautogui.click(400, 300)",
        'pyautogui.write(", matches, torch")',
        "pyautogui.click(122, 123)",
        'pyautogui.press("escape")',
        "pyautogui.click(852, 123)",
    ],
    "android": [
        tap(4),
        tap(5),
        {"action_type": "input_text", "index": 1, "text": "09:15"},
        tap(6),
    ],
}


def play(model, name):
    """The seconds that the episode took, and the prompt and output tokens of its requests."""
    from dreamenv.models.engine import Engine

    model.chat.engine = engine = Engine(model.chat.engine.network)
    jobs, add = [], engine.add
    engine.add = lambda job: (jobs.append(job), add(job))
    episode, began = dreamenv.load(name, model).episode(), time.perf_counter()
    for action in EPISODES[name]:
        with suppress(NoUsableReply):
            episode.step(action)
    return time.perf_counter() - began, [(job.prompt, job.output) for job in jobs]


def replay(write, calls, limit):
    """The seconds taken, and how many replies were the same as the engine's."""
    began, same = time.perf_counter(), 0
    for prompt, output in calls:
        if limit and time.perf_counter() - began > limit:
            raise TimeoutError
        same += write(prompt, len(output)) == output
    return time.perf_counter() - began, same


def stock_network():
    from dreamenv.models.weights import Weights, has_bfloat16

    network = Weights.find(*locate(None, None)).network("auto" if has_bfloat16("cpu") else "float32")
    prepare = network.prepare_inputs_for_generation

    @wraps(prepare)
    def unread_only(tokens, **options):
        """Prompt lookup's first pass reads the whole prompt even when it is given a cache, so it is helped here."""
        unread = tokens.shape[1] - options["cache"].get_seq_length()
        return prepare(tokens, **options | {"next_sequence_length": unread})

    network.prepare_inputs_for_generation = unread_only
    return network


def with_lookup(network, length):
    import torch
    from transformers import DynamicCache

    from dreamenv.models.tokens import shared_length

    cache, context = DynamicCache(config=network.config), []
    lookup = {"prompt_lookup_num_tokens": length, "max_matching_ngram_size": 12, "do_sample": False}

    def write(prompt, count):
        cache.crop(min(shared_length(context, prompt[:-1]) - cache.get_seq_length(), 0))
        inputs = torch.tensor([prompt])
        with torch.inference_mode():
            [context[:]] = network.generate(
                inputs, attention_mask=torch.ones_like(inputs), cache=cache, max_new_tokens=count, **lookup
            ).tolist()
        return context[len(prompt) :]

    return write


def with_llama(weights, flags, calls, limit):
    import torch
    from llama_cpp_server import llama_server

    def write(prompt, count):
        body = {"prompt": prompt, "n_predict": count, "cache_prompt": True, "return_tokens": True}
        greedy = {"temperature": 0, "samplers": ["top_k"], "top_k": 1}
        with urllib.request.urlopen(f"{url}/completion", json.dumps(body | greedy).encode(), limit) as reply:
            return json.load(reply)["tokens"]

    with llama_server(weights, *f"-c 6144 -np 1 -t {torch.get_num_threads()} {flags}".split()) as url:
        return replay(write, calls, limit)


def instruction_sets(weights):
    """A build for any x86 processor, as conda-forge's is, is several times slower than one for this processor."""
    command = ["llama-completion", "-m", weights, "-p", "a", "-n", "1", "-t", "1", "-c", "256", "-no-cnv"]
    log = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stderr
    return " ".join(re.findall(r"(\w+) = 1 \|", log.partition("CPU :")[2].partition("\n")[0]))


def best(runs, limit=None):
    """The seconds, same replies and name of the fastest run. Later ones stop once they can no longer matter."""
    results = []
    for name, run in runs.items():
        with suppress(TimeoutError):
            results.append((*run(min(min(results)[0], limit or math.inf) if results else None), name))
    return min(results)


def main():
    names = sys.argv[1:] or [*EPISODES]
    if unknown := set(names) - EPISODES.keys():
        sys.exit(f"No such domain: {', '.join(unknown)}. Choose from {', '.join(EPISODES)}.")
    predict.ATTEMPTS = 1  # a greedy retry would only say the same again
    model = dreamenv.EmbeddedModel(settings=dreamenv.Settings(temperature=0, max_tokens=MAX_TOKENS), device="cpu")

    def on_worker(work, *arguments):
        # torch makes a pool of threads for each thread that calls it, and two pools slow each other down.
        return model.worker.submit(work, *arguments).result()

    dreamenv.load("mcp", model).episode().step(call("close_ticket", id="T-3"))  # loads the model and warms it up
    from llama_cpp_server import write_gguf  # only now, so that the engine is the first to load torch, as it is in use

    network = on_worker(stock_network)
    on_worker(with_lookup(network, 12), list(range(10, 300)), 8)
    tensors = {name: tensor for name, tensor in network.state_dict().items() if name != "lm_head.weight"}  # it is tied
    with tempfile.TemporaryDirectory() as folder:
        files = {kind: on_worker(write_gguf, Path(folder, f"{kind}.gguf"), tensors, kind) for kind in LLAMA_SETTINGS}
        print(f"{network.dtype}; llama.cpp is built with {instruction_sets(files['BF16'])}")
        print("domain   requests  prompt  output  engine  transformers (best, same)  llama.cpp (best, same)  gain")
        for name in names:
            ours, calls = play(model, name)
            stock = best(
                {f"lookup {n}": partial(on_worker, replay, with_lookup(network, n), calls) for n in LOOKUP_LENGTHS}
            )
            served = best(
                {kind: partial(with_llama, files[kind], flags, calls) for kind, flags in LLAMA_SETTINGS.items()},
                stock[0],
            )
            count = len(calls)
            prompt, output = (sum(map(len, part)) / count for part in zip(*calls, strict=True))
            shown = [f"{seconds / count:.2f} ({setting}, {same})" for seconds, same, setting in (stock, served)]
            print(
                f"{name:8} {count:8} {prompt:7.0f} {output:7.0f} {ours / count:7.2f}  {shown[0]:26} {shown[1]:23}"
                f" {min(stock, served)[0] / ours:.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
