"""One test's worlds, answered from a text file that is committed beside the test."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from dreamenv.core.errors import DreamenvError, SimulatorError
from dreamenv.core.files import read_json_lines, validate, write_text
from dreamenv.core.protocols import Model
from dreamenv.core.trajectory import Action, Observation, Record, Trajectory, Turn, Version
from dreamenv.core.world import World
from dreamenv.domains import Domain
from dreamenv.models import ScriptedModel
from dreamenv.record.secrets import mask
from dreamenv.simulate.history import History
from dreamenv.simulate.predict import Predictor
from dreamenv.simulate.prompt import Note
from dreamenv.simulate.simulator import Simulator, load
from dreamenv.simulate.store import Store


class Line(Record):
    version: Version = 1
    action: JsonValue
    text: str
    is_error: bool
    scope: str
    key: str
    read_in_state: str | None


class Tape(Store):
    """A store as JSON Lines, which git can show and merge. The file is written only by `save`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._lines: dict[tuple[str, str], Line] = {}
        self._used: set[tuple[str, str]] = set()
        self._secrets: set[str] = set()
        for place, data in read_json_lines(path, "Mend it, or delete it and record again.") if path.exists() else ():
            self._add(validate(Line, data, place))
        self._loaded = list(self._lines.values())

    def get(self, scope: str, key: str) -> Observation | None:
        self._used.add((scope, key))
        return super().get(scope, key)

    def put(self, scope: str, key: str, turn: Turn, read_in_state: str | None) -> bool:
        """Always False, so that the answer is read back and the run that records sees just what a replay will."""
        turn = _masked(turn, self._secrets)
        action, text, is_error = turn.action.root, turn.observation.text, turn.observation.is_error
        self._add(Line(action=action, text=text, is_error=is_error, scope=scope, key=key, read_in_state=read_in_state))
        return False

    def save(self, drop_unused: bool) -> None:
        lines = [line for name, line in self._lines.items() if name in self._used or not drop_unused]
        if not lines:
            self.path.unlink(missing_ok=True)
        elif lines != self._loaded:
            write_text(self.path, (json.dumps(line.model_dump()) + "\n" for line in lines))

    def _add(self, line: Line) -> None:
        turn = Turn(action=Action(line.action), observation=Observation(text=line.text, is_error=line.is_error))
        if super().put(line.scope, line.key, turn, line.read_in_state):
            self._lines[line.scope, line.key] = line

    def close(self) -> None:
        """A test's worlds share the tape, so it outlasts each of them."""


class Replay:
    """The `dream` fixture: call it as you would `dreamenv.load`."""

    def __init__(self, path: Path, folder: Path, recording: bool, command: str) -> None:
        """`folder` is where worlds are looked for first, and `command` records this test."""
        self.tape, self.recording = Tape(path), recording
        self.problems: list[str] = []
        """Steps that got no answer. They are noted here, since the agent may catch the exception."""
        self._folder, self._command = folder, command
        self._worlds: list[Simulator] = []

    def __call__(
        self,
        world: str | Path | World,
        model: Model | str | None = None,
        *,
        base_url: str | None = None,
        domain: Domain | None = None,
    ) -> Simulator:
        """The model is opened only when recording."""
        if not isinstance(world, World) and (self._folder / world).is_file():
            world = self._folder / world
        loaded = load(
            world, model if self.recording else ScriptedModel(name="replay"), base_url=base_url, domain=domain
        )
        pipeline = loaded.pipeline
        pipeline.pin(self.tape)
        pipeline.predictor = _Watched(self, pipeline.predictor)
        self._worlds.append(loaded)
        return loaded

    def unrecorded(self, step: str) -> SimulatorError:
        why = "The agent, the seed or the world has changed." if self.tape.path.exists() else "There is no such file."
        return SimulatorError(
            f"{step} is not recorded in {self.tape.path}. {why}\nRecord it, and commit that file:\n    {self._command}"
        )

    def close(self, passed: bool) -> None:
        if self.recording:
            self.tape.save(drop_unused=passed)
        for world in self._worlds:
            world.close()
        Store.close(self.tape)


class _Watched(Predictor):
    """Stands where the model is asked, which only a step with no other answer reaches."""

    def __init__(self, replay: Replay, usual: Predictor) -> None:
        vars(self).update(vars(usual))
        self._replay = replay

    async def predict(self, history: History, action: Action, notes: Sequence[Note], seed: str) -> Observation:
        try:
            if not self._replay.recording:
                shown = _masked(Turn(action=action, observation=Observation(text=""))).action
                raise self._replay.unrecorded(f"The step {self.prompter.domain.label(shown)[:300]!r}")
            return await super().predict(history, action, notes, seed)
        except DreamenvError as error:
            self._replay.problems.append(str(error))
            raise


def _masked(turn: Turn, earlier: set[str] | None = None) -> Turn:
    return mask(Trajectory(domain="", turns=[turn]), earlier)[0].turns[0]
