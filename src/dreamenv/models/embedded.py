"""A model that runs in this process. Nothing heavy is imported until a step needs the model."""

import asyncio
import gc
import hashlib
import os
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from dreamenv.core.errors import InputError, SimulatorError, install_advice
from dreamenv.core.protocols import Reply, Request
from dreamenv.core.trajectory import digest
from dreamenv.models.settings import CACHE_BYTES, Settings

if TYPE_CHECKING:
    from dreamenv.models.chat import Answer, Chat

POCKET = "pocket"
"""Our own adapter on the stock model, kept in the folder of that name."""
STOCK_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STOCK_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
SPINS = "5000"
"""How long torch's threads spin while they wait. The usual 300,000 makes a pass crawl when the cores are busy."""


class EmbeddedModel:
    def __init__(
        self,
        name: str | None = None,
        settings: Settings | None = None,
        *,
        device: str | None = None,
        dtype: str | None = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        """`name` is a Hugging Face id or a folder. By default the device and the precision are the fastest here."""
        self.name, self.settings = name or POCKET, settings or Settings()
        self._device, self._dtype, self._cache_bytes = device, dtype, cache_bytes
        self.worker = ThreadPoolExecutor(1, "dreamenv-engine")  # the only thread that calls torch

    @property
    def plain(self) -> bool:
        return self.chat.plain

    def identity(self) -> JsonValue:
        return {
            "embedded": self.name,
            **self.settings.model_dump(exclude_unset=True),
            "revision": self._fingerprint,
            "dtype": self._dtype,
        }

    async def window(self) -> int:
        if "chat" not in vars(self):  # once loaded, there is no need to wait for a pass to end
            await asyncio.wrap_future(self.worker.submit(lambda: self.chat))
        return self.chat.window

    async def complete(self, request: Request) -> Reply:
        if on_text := request.on_text:
            loop = asyncio.get_running_loop()
            request = replace(request, on_text=lambda *so_far: loop.call_soon_threadsafe(on_text, *so_far))
        done = Future[None]()
        try:
            answer = await asyncio.wrap_future(self.worker.submit(self._start, request, done))
            await asyncio.wrap_future(done)
        finally:
            done.cancel()
        return answer.reply

    def _start(self, request: Request, done: Future[None]) -> "Answer":
        was_busy = self.chat.engine.busy
        answer = self.chat.start(request, done)
        if not was_busy:
            self.worker.submit(self._step)
        return answer

    def _step(self) -> None:
        """Each pass goes to the back of the worker's queue, so requests that came meanwhile join the next one."""
        self.chat.engine.step()
        if self.chat.engine.busy:
            self.worker.submit(self._step)

    async def aclose(self) -> None:
        pass

    @cached_property
    def chat(self) -> "Chat":
        _require_extra()
        if "OMP_WAIT_POLICY" not in os.environ:
            os.environ.setdefault("GOMP_SPINCOUNT", SPINS)  # read once, when torch is imported
        with _no_collection():
            from dreamenv.models.chat import load_chat
        try:
            return load_chat(*self._place, self.settings, self._device, self._dtype, self._cache_bytes)
        except (OSError, ValueError, RuntimeError) as error:
            raise _unavailable(self.name, error) from None

    @cached_property
    def _place(self) -> tuple[str, str | None]:
        return locate(self.name, self.settings.revision)

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(*self._place)


def locate(name: str | None, revision: str | None) -> tuple[str, str | None]:
    """A folder, or a Hugging Face id with the exact commit."""
    if name in (None, POCKET):
        return str(Path(__file__).with_name(POCKET)), None
    assert name
    if Path(name).is_dir():
        return str(Path(name).resolve()), None
    revision = revision or (STOCK_REVISION if name == STOCK_MODEL else "main")
    if re.fullmatch("[0-9a-f]{40}", revision):
        return name, revision
    _require_extra()
    from huggingface_hub import hf_hub_download

    try:
        return name, Path(hf_hub_download(name, "tokenizer_config.json", revision=revision)).parent.name
    except (OSError, ValueError) as error:
        raise _unavailable(name, error) from None


def fingerprint(name: str, revision: str | None) -> str:
    """What tells these weights from any others. Small files count by content, so a copied adapter is the same."""
    if revision:
        return revision
    files = sorted(path for path in Path(name).iterdir() if path.is_file() and path.suffix != ".md")
    return digest([(path.name, _mark(path)) for path in files])


def _mark(path: Path) -> object:
    facts = path.stat()
    return (
        (facts.st_size, facts.st_mtime_ns) if facts.st_size > 2**27 else hashlib.sha256(path.read_bytes()).hexdigest()
    )


def cannot_load(name: str | None, error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return f"Cannot load the model '{name or POCKET}': {cause}."


def _unavailable(name: str, error: Exception) -> SimulatorError:
    advice = "--model takes a Hugging Face id or a folder; for a model on a server, add --base-url."
    return SimulatorError(f"{cannot_load(name, error)} {advice}")


@contextmanager
def _no_collection() -> Iterator[None]:
    """A large import makes much that lasts, which the garbage collector would go through again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "llguidance"))):
        raise InputError(
            "This step needs a model. Name a server with --model NAME --base-url URL,"
            f" or install the 'local' extra. {install_advice('local')}"
        )
