"""What an agent is shown, given what its environment does. Episodes and real environments share this."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import copy
from random import Random
from typing import Self

from dreamenv.core.trajectory import Action, Firing, Observation, Origin, Trajectory, Turn
from dreamenv.core.world import Tool
from dreamenv.domains import Domain
from dreamenv.domains.contract import refusal
from dreamenv.domains.gui import Gui
from dreamenv.domains.terminal import Terminal
from dreamenv.simulate.faults.draws import Draws, Due
from dreamenv.simulate.faults.fit import Declared, checked
from dreamenv.simulate.faults.forms import Form, TerminalForm
from dreamenv.simulate.faults.listing import listing
from dreamenv.simulate.faults.pages import Pages, offered
from dreamenv.simulate.faults.screens import ScreenForm
from dreamenv.simulate.faults.wording import Wording
from dreamenv.simulate.position import passes

Take = Callable[[Action], Awaitable[Observation]]

STOPPING = {"error", "rate_limit", "timeout", "expired", "disk_full", "dialog"}
"""The kinds that keep the action from the environment."""
FAILING = STOPPING | {"lost_reply", "load_failure", "partial"}


class Setting:
    """What all of a world's injectors share."""

    def __init__(self, domain: Domain, tools: Mapping[str, Tool], runs: Sequence[Trajectory] = ()) -> None:
        self.domain, self.tools, self.wording = domain, tools, Wording(domain, runs)
        form = ScreenForm if isinstance(domain, Gui) else TerminalForm if isinstance(domain, Terminal) else Form
        self.form = form(domain)


class Injector:
    """All that it knows follows from `turns`, so an undo or a resume has only those to put right."""

    def __init__(self, setting: Setting, faults: Iterable[Declared], seed: int, screen: str = "") -> None:
        self._setting, self._seed, self._first_screen = setting, seed, screen
        self._domain, self._form = setting.domain, setting.form
        self.turns: list[Turn] = []
        self.switch(faults)

    @property
    def tools(self) -> list[Tool]:
        return offered(self._domain, self._setting.tools, self.faults)

    @property
    def screen(self) -> str:
        if not self.turns:
            return self._first_screen
        return self.turns[-1].observation.text if self._domain.has_screen else ""

    def switch(self, faults: Iterable[Declared]) -> None:
        self.faults = checked(faults, self._domain, self._setting.tools)
        self._forget()

    def reset(self, screen: str) -> None:
        self.turns, self._first_screen = [], screen
        self._forget()

    def pop(self) -> Turn:
        self._forget()
        return self.turns.pop()

    def copy(self) -> Self:
        twin = copy(self)
        twin.turns, twin._draws = list(self.turns), self._draws.copy()
        twin._answers, twin._pages = dict(self._answers), self._pages.copy()
        return twin

    async def step(self, action: Action, take: Take) -> Observation:
        """`take` passes an action to the environment, and is called once at most. If it raises, nothing changes."""
        if self.faults or self._pages.cursor_in(action) is not None:
            self._catch_up()
            action = self._pages.tidied(action)
            seen = self._sequel(action) or await self._strike(action, take)
        else:
            seen = await take(action)
        self.turns.append(Turn(action=action, observation=seen))
        return seen

    async def _strike(self, action: Action, take: Take) -> Observation:
        """One fault fires at most: one that stops the call, or else one that splits it, or else one on its answer."""
        form, screen = self._form, self._screen
        all_due = self._draws.due(action) if form.is_open(action, screen) else []
        for due in all_due:
            if due.fault.kind in STOPPING and (shown := self._failure(due, action, screen)):
                return _fired(shown, due)
        if page := self._pages.later(action):
            return page
        for due in all_due:
            batch = due.fault.kind == "partial" and form.batch(action, due.fault.size, Random(due.luck))
            if batch and not any(refusal(call, self._setting.tools, True) for call in (action, batch.rest)):
                truth = Turn(action=batch.rest, observation=await take(batch.rest))
                shown = form.partly_failed(action, batch, self._message(due, action), truth.observation)
                return _fired(shown, due, truth)
        truth = Turn(action=action, observation=await take(action))
        for due in all_due:
            if (shown := self._altered(due, truth)) and shown.text != truth.observation.text:
                return _fired(shown, due, truth)
        return truth.observation

    def _altered(self, due: Due, truth: Turn) -> Observation | None:
        """What to show in place of the true answer, if this fault can do anything with it."""
        kind, size, seen = due.fault.kind, due.fault.size, truth.observation
        if kind == "stale" and isinstance(self._domain, Gui):
            return Observation(text=self._screen, origin="generated" if self._is_guessed else "derived")
        if kind == "stale" and not passes(seen):
            return next((old for old in self._answers.get(self._read(truth.action), ()) if old.text != seen.text), None)
        if seen.is_error:
            return None
        if kind == "paginate":
            return self._pages.first(truth, size)
        if kind in ("lost_reply", "load_failure"):
            return self._failure(due, truth.action, seen.text)
        head, body, tail = self._form.frame(truth.action, seen.text)
        if kind == "truncated" and 0 < (kept := size or len(body) // 2) < len(body.rstrip()):
            notice = due.fault.message or f"[output truncated: {len(body) - kept} more characters]"
            return Observation(text="\n".join(filter(None, [head + body[:kept].rstrip("\n"), notice, tail])))
        if kind == "incomplete" and len(items := (whole := listing(body)).items) > (size or 1):
            return Observation(text=f"{head}{whole.first(size or len(items) // 2)}{tail}")
        return None

    def _failure(self, due: Due, action: Action, after: str) -> Observation | None:
        return self._form.failure(due.fault.kind, self._message(due, action), action, self._screen, after)

    def _message(self, due: Due, action: Action) -> str:
        return due.fault.message or self._setting.wording.message(due.fault.kind, action)

    def _sequel(self, action: Action) -> Observation | None:
        firing = self.turns[-1].observation.fault if self.turns else None
        if not (firing and firing.kind in FAILING and any(fault.kind == firing.kind for fault in self.faults)):
            return None
        if (text := self._form.sequel(self.turns[-1], action, self._screen)) is None:
            return None
        origin: Origin = "generated" if self._is_guessed and isinstance(self._domain, Gui) else "derived"
        return Observation(text=text, source="fault", origin=origin, fault=Firing(kind=firing.kind, applied=False))

    def _read(self, action: Action) -> str:
        """A command in another folder is another read."""
        return self._domain.opening(action, self._screen) + self._domain.key(action)

    def _forget(self) -> None:
        self._draws = Draws(self.faults, self._seed, self._domain, self._setting.tools)
        self._counted = 0
        self._screen, self._is_guessed = self._first_screen, False
        """The true screen, and whether a model made it."""
        self._answers: dict[str, tuple[Observation, ...]] = {}
        """Each call's last two different answers, the latest first."""
        self._pages = Pages(self._domain, self._setting.tools, self.faults)

    def _catch_up(self) -> None:
        for turn in self.turns[self._counted :]:
            firing, truth = turn.observation.fault, turn.truth
            if not firing or firing.is_a_call:
                self._draws.count(turn)
            self._pages.note(turn)
            if truth and any(fault.kind == "stale" for fault in self.faults) and not passes(seen := truth.observation):
                earlier = self._answers.get(read := self._read(truth.action), ())
                self._answers[read] = (seen, *(old for old in earlier if old.text != seen.text))[:2]
            if truth and self._domain.has_screen:
                self._screen, self._is_guessed = truth.observation.text, truth.observation.origin == "generated"
            self._counted += 1


def _fired(shown: Observation, due: Due, truth: Turn | None = None) -> Observation:
    cursor = shown.fault.cursor if shown.fault else ""
    firing = Firing(kind=due.fault.kind, applied=bool(truth), truth=truth, pin=due.fault.written(), cursor=cursor)
    behind = truth.observation if truth else shown
    origin = "generated" if "generated" in (behind.origin, shown.origin) else "derived"
    # It keeps the cost and the reasoning of the step behind it.
    facts = {"text": shown.text, "is_error": shown.is_error, "source": "fault", "origin": origin, "fault": firing}
    return behind.model_copy(update=facts)
