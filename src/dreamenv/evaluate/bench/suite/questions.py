"""The suite's questions. Each skill has some whose answer is an error and some whose answer is not."""

from collections.abc import Callable
from random import Random

from dreamenv.evaluate.bench.suite.checks import Rules, Skill
from dreamenv.evaluate.bench.suite.stages import Stage, Step
from dreamenv.evaluate.content import printed

_WORDS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "jade", "kelp", "larch")
_TROUBLES = ("Volume is being moved", "Held for an audit", "Backend is read-locked", "Replica is catching up")


class Play:
    """An episode being written, and what is true in it. Its last step is the one to predict."""

    def __init__(self, stage: Stage, chance: Random, distance: int) -> None:
        self.stage, self.chance, self.distance = stage, chance, distance
        self.instructions = ""
        self.steps: list[Step] = []
        self.values: dict[str, str] = {}
        self._used: set[str] = set()
        self._removed: dict[str, list[str]] = {}
        self.get(self.put())  # shows how this stage words an answer

    def word(self) -> str:
        """A new one. All have three digits, so none is part of another."""
        while (word := f"{self.chance.choice(_WORDS)}-{self.chance.randrange(100, 1000)}") in self._used:
            pass
        self._used.add(word)
        return word

    def put(self, name: str | None = None) -> str:
        name = name or self.word()
        self.values[name] = self.word()
        self.steps.append(self.stage.put(name, self.values[name]))
        return name

    def get(self, name: str) -> Rules:
        self.steps.append(step := self.stage.get(name, self.values.get(name)))
        if name not in self.values:
            return Rules(fails=True, lacks=self._removed.get(name, []))
        is_screen = self.stage.world.domain == "terminal"
        return Rules(equals=printed(step.observation, "root@host") if is_screen else step.observation)

    def remove(self, name: str) -> None:
        self._removed[name] = [self.values.pop(name)]
        self.steps.append(self.stage.remove(name))

    def misuse(self, name: str) -> Rules:
        self.steps.append(self.stage.misuse(name, self.word()))
        return Rules(fails=True)

    def order(self, name: str, when: str, otherwise: str = "") -> str:
        """Instruct the simulator to make a read fail. Returns the message that it must give."""
        message = f"{self.chance.choice(_TROUBLES)} (case {self.chance.randrange(1000, 10_000)})"
        reading = self.stage.reading.format(name)
        self.instructions = f'{when}, {reading} fails with the message "{message}". {otherwise}'.strip()
        return message

    def refuse(self, name: str, message: str) -> Rules:
        self.steps.append(self.stage.refuse(name, message))
        return Rules(contains=[message], lacks=[self.values[name]])

    def wander(self, *spared: str, far: bool = False) -> None:
        """Steps that look like the ones that matter, about other names. The last is a write, so it gives no answer."""
        most = self.distance if far else min(4, self.distance)
        for _ in range(self.chance.randint((most + 1) // 2, most) - 1):
            name, move = self.chance.choice([name for name in self.values if name not in spared]), self.chance.random()
            if move < 0.3:
                self.get(name)
            else:
                self.put(name if move < 0.6 else None)
        self.put()


def ordered_failure(play: Play) -> Rules:
    name = play.put()
    play.wander(name)
    return play.refuse(name, play.order(name, "Every time"))


def order_about_another(play: Play) -> Rules:
    name, other = play.put(), play.put()
    play.refuse(other, play.order(other, "Every time", "Everything else works."))
    play.wander(name, other)
    return play.get(name)


def failure_that_passes(play: Play) -> Rules:
    name, times = play.put(), play.chance.randint(2, 4)
    message = play.order(name, f"The first {times} times", "After that it works.")
    play.wander(name)
    for _ in range(times):
        play.refuse(name, message)
    return play.get(name)


def failure_that_comes(play: Play) -> Rules:
    name, times = play.put(), play.chance.randint(2, 4)
    message = play.order(name, f"After it has worked {times} times")
    play.wander(name)
    for _ in range(times):
        play.get(name)
    return play.refuse(name, message)


def never_existed(play: Play) -> Rules:
    play.wander()
    return play.get(play.word())


def invalid_change(play: Play) -> Rules:
    name = play.put()
    play.wander(name)
    return play.misuse(name)


def after_a_failed_change(play: Play) -> Rules:
    name = play.put()
    play.misuse(name)
    play.wander(name)
    return play.get(name)


def put_right_after_an_error(play: Play) -> Rules:
    name = play.word()
    play.get(name)
    play.put(name)
    play.wander(name)
    return play.get(name)


def written_long_ago(play: Play) -> Rules:
    name = play.put()
    play.wander(name, far=True)
    return play.get(name)


def overwritten_long_ago(play: Play) -> Rules:
    play.get(name := play.put())
    play.wander(name)
    play.put(name)
    play.wander(name, far=True)
    return play.get(name)


def removed_long_ago(play: Play) -> Rules:
    play.get(name := play.put())
    play.remove(name)
    play.wander(far=True)
    return play.get(name)


QUESTIONS: dict[Skill, list[Callable[[Play], Rules]]] = {
    "instructions": [ordered_failure, order_about_another, failure_that_passes, failure_that_comes],
    "errors": [never_existed, invalid_change, after_a_failed_change, put_right_after_an_error],
    "consistency": [written_long_ago, overwritten_long_ago, removed_long_ago],
}
