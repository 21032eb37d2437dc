"""Options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from dreamenv.core.protocols import Model
    from dreamenv.simulate.simulator import Simulator

MODEL_HELP = "The endpoint's model, or a Hugging Face id or folder. [env: DREAMENV_MODEL]"
BASE_URL_HELP = "An OpenAI-compatible endpoint. [env: DREAMENV_BASE_URL, DREAMENV_API_KEY]"

WorldName = Annotated[str, Argument(metavar="WORLD", help="A world file, or a bundled name.", show_default=False)]
Worlds = Annotated[list[str], Argument(metavar="WORLD...", help="World files, folders of them, or bundled names.")]
Seed = Annotated[int, Option(help="Episodes with the same seed live in the same world.")]
FirstSeed = Annotated[int, Option(help="The first seed.")]
Seeds = Annotated[int, Option(min=1, metavar="N", help="How many seeds each task gets.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto.")]
StoreFile = Annotated[Path | None, Option(metavar="FILE", help="Keep generated answers here, so that a run replays.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[str | None, Option(metavar="NAME", help=MODEL_HELP)] = None
    base_url: Annotated[str | None, Option(metavar="URL", help=BASE_URL_HELP)] = None
    revision: Annotated[str | None, Option(help="The model's revision. Stored answers are keyed on it.")] = None
    temperature: Annotated[float | None, Option(help="By default 0.6.")] = None
    max_tokens: Annotated[int | None, Option(help="Of a reply. By default 32768, fitted to the window.")] = None
    window: Annotated[int | None, Option(help="In tokens. By default, what the model reports.")] = None
    plain: Annotated[bool | None, Option("--plain/--tagged", help="Whether the model skips reasoning and tags.")] = None

    def open(self) -> "Model":
        from dreamenv.models import open_model

        settings = {field.name: getattr(self, field.name) for field in fields(ModelOptions)}
        return open_model(settings.pop("model"), **settings)

    def load(self, world: str, store: Path | None = None) -> "Simulator":
        from dreamenv.simulate.simulator import load

        return load(world, self.open(), store=store)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the command's first parameter, a dataclass, as an option of its own."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    options = [option.replace(kind=option.KEYWORD_ONLY) for option in (*own, *shared.values())]
    with_options.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    with_options.__annotations__ = {option.name: option.annotation for option in options}
    return with_options
