"""Finding a user's agent by its name, and saying what went wrong in its code."""

import importlib
import importlib.util
import sys
import sysconfig
import traceback
from functools import reduce
from pathlib import Path
from typing import Any

from dreamenv.agents.players import Function, Player, as_player
from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.trajectory import digest
from dreamenv.record.secrets import find_secrets


def load_agent(name: str, timeout: float | None = None) -> Player:
    """`file.py:name` or `module:name`. This runs the file, so it is for what the user typed and never for a world."""
    source, _, attribute = name.rpartition(":")
    if not (source and attribute):
        raise InputError(f"'{name}' does not name an agent. Write FILE.py:FUNCTION or MODULE:FUNCTION.")
    is_file = source.lower().endswith(".py")
    if is_file and not Path(source).is_file():
        raise InputError(f"{source}: no such file.{near_miss(source, map(str, Path(source).parent.glob('*.py')))}")
    # As `python FILE` and `python -m MODULE` do, so that the agent finds its neighbours.
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    sys.path[:0] = [] if folder in sys.path else [folder]
    try:
        module = _import_file(Path(source)) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"{source}: cannot be imported: {describe(error)}.") from None
    try:
        agent: Any = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"{source}: has no '{attribute}'.{near_miss(attribute, dir(module))}") from None
    if isinstance(agent, type):
        raise InputError(f"{name}: is a class. Name a function of (instruction, tools, step) that makes and runs one.")
    return as_player(agent) if hasattr(agent, "act") or isinstance(agent, Player) else Function(agent, name, timeout)


def _import_file(path: Path) -> Any:
    name = f"agent_{digest(str(path.resolve()))[:8]}"  # its own name may be a library's, such as `agents`
    spec: Any = importlib.util.spec_from_file_location(name, path.with_suffix(".py"))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def describe(error: BaseException) -> str:
    """An exception in an agent's code, and the last line of that code which it passed through."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        error = error.__cause__
    libraries = (*map(sysconfig.get_path, ("stdlib", "purelib")), str(Path(__file__).parent.parent), "<")
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    said = " ".join(str(error)[:2_000].split()).rstrip(".")
    said = reduce(lambda text, secret: text.replace(secret, "[secret]"), find_secrets(said), said)
    return f"{type(error).__name__}{said and ': '}{said[:300]}{place}"
