"""A search world's pages, answered from its database with no model."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.core.world import World
from dreamenv.domains import find_domain
from dreamenv.domains.contract import refusal
from dreamenv.domains.database import read_about, reading
from dreamenv.domains.search import MEMORY, browse, remember


class Library:
    """The file is open only during a step, so any number of worlds can be loaded, and used from any thread."""

    def __init__(self, path: Path, world: World) -> None:
        """Raises `InputError`."""
        if world.domain.lower() != "search":
            raise InputError(f"only a search world has a database, and this one's domain is {world.domain}.")
        self.content = read_about(path)["content"]
        """Names what the database holds."""
        self._path = path.absolute()
        self._tools = {tool.name: tool for tool in find_domain("search").tools}
        self._has_own_schemas = bool(world.tools)

    def answer(self, action: Action, turns: Sequence[Turn] = ()) -> Observation | None:
        """`turns` are the episode's so far. None is for a tool that the world has added."""
        if action.name not in self._tools:
            return None
        if self._has_own_schemas and (refused := refusal(action, self._tools, complete=True)):
            return refused
        seen = remember(self._memory(turns), action.arguments) if action.name == MEMORY else self._browse(action)
        return Observation(text=seen.text, is_error=seen.is_error, source="known", origin="derived")

    def _browse(self, action: Action) -> Observation:
        try:
            with reading(self._path) as database:
                if database.execute("SELECT value FROM _about WHERE name = 'content'").fetchone() != (self.content,):
                    raise InputError(f"{self._path}: was replaced after its world was loaded. Load the world again.")
                return browse(database, action)
        except InputError as error:
            raise SimulatorError(str(error)) from None

    def _memory(self, turns: Sequence[Turn]) -> dict[str, JsonValue]:
        """Read from the history, so that it follows a fork, an undo and a resumed episode."""
        memory: dict[str, JsonValue] = {}
        for turn in turns:
            action, seen = turn.action, turn.observation
            if action.name != MEMORY or seen.is_error or action.arguments.get("operation") == "retrieve_all":
                continue
            # A turn that was answered elsewhere may not fit the tool's schema.
            if seen.origin == "derived" or not refusal(action, self._tools, complete=True):
                remember(memory, action.arguments)
        return memory
