"""How often a model obeys an instruction: the rule-checked suite's questions, put through real episodes.

python benchmarks/instructions.py [--count 3] [--model NAME] [--base-url URL] [--given none world episode step]

Each question's earlier steps are observed, and its last is simulated. With `none` the model has the same history and
no instruction, which shows how many questions the history alone answers.
"""

import argparse
import sys
from collections import defaultdict

import dreamenv
from dreamenv.core.errors import NoUsableReply
from dreamenv.evaluate.bench.suite.generate import plays
from dreamenv.models import open_model

PLACES = ("none", "world", "episode", "step")


def passes(play, checks, model, place):
    told = defaultdict(str, {place: play.instructions})
    world = dreamenv.load(play.stage.world.model_copy(update={"instructions": told["world"]}), model)
    episode = world.episode(instructions=told["episode"])
    *past, last = play.steps
    for action, text in past:
        episode.observe(action, text)
    try:
        return checks.rules.hold(episode.step(last.action, told["step"]).text, world.domain.name)
    except NoUsableReply:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=3, help="of each of 4 questions in each of 4 domains")
    parser.add_argument("--first", type=int, help="stop after this many questions")
    parser.add_argument("--given", nargs="+", choices=PLACES, default=["none", "episode"])
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    options = parser.parse_args()
    model = open_model(options.model, options.base_url)
    questions = [question for question in plays(options.count) if question[2].skill == "instructions"][: options.first]
    results = defaultdict(list)
    for number, (name, play, checks) in enumerate(questions, 1):
        print(f"{number} of {len(questions)}: {name}", file=sys.stderr)
        outcomes = [passes(play, checks, model, place) for place in options.given]
        for row in ((0, checks.name), (1, play.stage.world.domain), (2, "all")):
            results[row].append(outcomes)
    print(f"| Passed, by where the instruction is given | {' | '.join(options.given)} |")
    print("|---" * (len(options.given) + 1) + "|")
    for (_, name), rows in sorted(results.items()):
        print(f"| {name} | {' | '.join(f'{sum(column)} of {len(rows)}' for column in zip(*rows, strict=True))} |")


if __name__ == "__main__":
    main()
