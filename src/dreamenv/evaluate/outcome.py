"""One measured item. Benchmarks and fidelity checks yield these; summaries, comparisons and reports read them."""

import json
from collections import defaultdict
from collections.abc import Mapping

from pydantic import JsonValue

from dreamenv.core.trajectory import Record

Scores = dict[str, float]
"""From 0 to 1, by the metric's name. A metric that does not apply to an item is absent."""


class Outcome(Record):
    key: str
    """Names the item by its content, so that two runs can be paired."""
    trajectory: str
    """Items of one trajectory are not independent, so intervals resample trajectories."""
    domain: str
    turn: int = 1
    source: str = "model"
    """Which stage of the simulator answered."""
    action: str = ""
    truth: str = ""
    prediction: str | None = None
    """None when no usable prediction was made. That scores lowest."""
    scores: Scores = {}
    baselines: dict[str, Scores] = {}
    """What each baseline scores on the same item."""


class SeenSettings:
    """The settings of a run whose items each record their own."""

    def __init__(self) -> None:
        self._values: defaultdict[str, dict[str, JsonValue]] = defaultdict(dict)

    def add(self, settings: Mapping[str, JsonValue]) -> None:
        for name, value in settings.items():
            self._values[name][json.dumps(value, sort_keys=True)] = value

    def merged(self) -> dict[str, JsonValue]:
        """A setting that differs between items, as in files joined by hand, becomes a list."""
        found = {name: [values[text] for text in sorted(values)] for name, values in self._values.items()}
        return {name: values if len(values) > 1 else values[0] for name, values in found.items()}
