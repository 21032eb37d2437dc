"""One measured item. Benchmarks and fidelity checks yield these; summaries, comparisons and reports read them."""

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
