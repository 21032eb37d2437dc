"""Which attempt goes next.

The model answers one step at a time in each state of a scene, so attempts from one scene would mostly wait for each
other. Those in flight therefore come from different scenes for as long as there are any.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from dreamenv.agents.rollout.plan import Job


@dataclass
class _Lane:
    waiting: deque[Job]
    running: int = 0


class Schedule:
    def __init__(self, scenes: Iterable[Sequence[Job]], width: int) -> None:
        """`width` attempts run at once. At most twice as many scenes are open, and the rest are not yet read."""
        self._scenes, self._width = filter(None, scenes), width
        self._ahead: deque[Sequence[Job]] = deque()
        self._open: dict[tuple[str, int], _Lane] = {}
        self._idle: deque[_Lane] = deque()

    def take(self) -> Job | None:
        if not self._idle:
            self._open_more()
        if self._idle:
            lane = self._idle.popleft()
        elif lanes := [lane for lane in self._open.values() if lane.waiting]:
            lane = min(lanes, key=lambda lane: lane.running)
        else:
            return None
        lane.running += 1
        return lane.waiting.popleft()

    def finish(self, job: Job, again: bool = False) -> bool:
        """True if that was the last of its scene."""
        lane = self._open[job.scene.key]
        lane.running -= 1
        if again:
            lane.waiting.append(replace(job, tries=job.tries + 1))
        if lane.running:
            return False
        if lane.waiting:
            self._idle.append(lane)
            return False
        del self._open[job.scene.key]
        return True

    def _open_more(self) -> None:
        self._ahead.extend(islice(self._scenes, self._width + 1 - len(self._ahead)))
        # The last ones all take turns with those that are open, so that the run does not end on a few scenes.
        for _ in range(1 if len(self._ahead) > self._width else len(self._ahead)):
            jobs = self._ahead.popleft()
            self._open[jobs[0].scene.key] = lane = _Lane(deque(jobs))
            self._idle.append(lane)
