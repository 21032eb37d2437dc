"""A model that runs in this process. Nothing heavy is imported until a step needs the model."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.protocols import Reply, Request
from dreamenv.models.settings import Settings

if TYPE_CHECKING:
    from dreamenv.models.chat import Chat

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"


class EmbeddedModel:
    def __init__(
        self,
        name: str | None = None,
        settings: Settings | None = None,
        *,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        """`name` is a Hugging Face id or a folder. By default the device and the precision are the fastest here."""
        self.name, self.settings = name or DEFAULT_MODEL, settings or Settings()
        self._device, self._dtype = device, dtype
        self.worker = ThreadPoolExecutor(1, "dreamenv-engine")  # one cache, so one request at a time

    @property
    def plain(self) -> bool:
        return self.chat.plain

    def identity(self) -> JsonValue:
        return {"embedded": self.name, **self.settings.model_dump(), "revision": self._revision, "dtype": self._dtype}

    async def window(self) -> int:
        return await asyncio.wrap_future(self.worker.submit(lambda: self.chat.window))

    async def complete(self, request: Request) -> Reply:
        abandoned = threading.Event()
        try:
            return await asyncio.wrap_future(self.worker.submit(lambda: self.chat.reply(request, abandoned)))
        finally:
            abandoned.set()

    async def aclose(self) -> None:
        pass

    @cached_property
    def chat(self) -> "Chat":
        _require_extra()
        from dreamenv.models.chat import load_chat

        revision = None if Path(self.name).is_dir() else self._revision
        try:
            return load_chat(self.name, revision, self.settings, self._device, self._dtype)
        except (OSError, ValueError, RuntimeError) as error:
            raise self._unavailable(error) from None

    @cached_property
    def _revision(self) -> str:
        """What tells these weights from any others of the same name."""
        if Path(self.name).is_dir():
            files = sorted(path for path in Path(self.name).iterdir() if path.is_file())
            return repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
        revision = self.settings.revision or (DEFAULT_REVISION if self.name == DEFAULT_MODEL else "main")
        if re.fullmatch("[0-9a-f]{40}", revision):
            return revision
        _require_extra()
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, "config.json", revision=revision)).parent.name
        except (OSError, ValueError) as error:
            raise self._unavailable(error) from None

    def _unavailable(self, error: Exception) -> SimulatorError:
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        return SimulatorError(
            f"Cannot load the model '{self.name}': {cause}. --model takes a Hugging Face id or a folder;"
            " for a model on a server, add --base-url."
        )


def _require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(
            "This step needs a model. Install the 'local' extra (pip install '.[local]' in dreamenv's folder),"
            " or name a server with --model NAME --base-url URL."
        )
