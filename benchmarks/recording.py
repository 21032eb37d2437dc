"""How fast the explorers record real steps, through the command line with its default settings.

    python benchmarks/recording.py [STEPS] [terminal|swe]

The target is 10,000 terminal steps in under 5 minutes on two cores.
"""

import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dreamenv.core.trajectory import read_trajectories

STEPS_IN_AN_EPISODE = 20


def main(steps="10000", domain="terminal"):
    episodes = math.ceil(int(steps) / STEPS_IN_AN_EPISODE)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "traces.jsonl")
        command = [sys.executable, "-m", "dreamenv", "record", domain, "-o", output, "--episodes", str(episodes)]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
        turns = [turn for run in read_trajectories(output) for turn in run.turns]
    print(f"{domain}: {len(turns):,} steps in {seconds:.1f} s, {len(turns) / seconds:.0f} a second")
    print(f"distinct observations: {len({turn.observation.text for turn in turns}):,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
