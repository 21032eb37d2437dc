"""Workers on a Ray cluster. The same number always leads to the same worker, and one that dies is replaced."""

import logging
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, zip_longest
from typing import Any, TypeVar

from dreamenv.core.errors import DreamenvError, InputError, install_advice
from dreamenv.models import EmbeddedModel, EndpointModel

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError:
    raise InputError(f"--ray needs Ray. {install_advice('ray')}") from None

LIVES = 3
"""Workers that may die under one piece of work before it is given up."""

T = TypeVar("T")


class _Host:
    """The guest is not made in `__init__`, where an error would look like the worker's death."""

    async def start(self, make: Callable[[], object]) -> None:
        self._guest = make()

    async def call(self, method: str, *arguments: object) -> object:
        return await getattr(self._guest, method)(*arguments)


class Worker:
    def __init__(self, make: Callable[[], object], node: str) -> None:
        # It reserves no CPU, so that a replacement never waits for one. Soft, since its node may be what died.
        place = NodeAffinitySchedulingStrategy(node, soft=True)
        host: Any = ray.remote(_Host)
        self.node = node
        # One byte, because Ray puts an actor that reserves nothing on a random node, whatever its soft affinity.
        self.actor = host.options(num_cpus=0, memory=1, max_concurrency=10_000, scheduling_strategy=place).remote()
        self._started = self.actor.start.remote(make)

    async def call(self, method: str, *arguments: object) -> Any:
        await self._started
        return await self.actor.call.remote(method, *arguments)


class Crew:
    def __init__(self, make: Callable[[], object], most: int) -> None:
        """One worker for each of the cluster's CPUs, up to `most`. Each holds what `make` returns there."""
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        cpus = [[node["NodeID"]] * int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]]
        places = [*filter(None, chain(*zip_longest(*cpus)))][:most]
        if not places:
            raise InputError("The Ray cluster has no node with a CPU. Add one.")
        self._make = make
        self.workers = [Worker(make, node) for node in places]

    async def run(self, number: int, work: Callable[[Worker], Awaitable[T]]) -> T:
        """If the worker dies, `work` starts again on its replacement."""
        slot, cause = number % len(self.workers), ""
        for _ in range(LIVES):
            worker = self.workers[slot]
            try:
                result = await work(worker)
            except RayTaskError as error:
                if isinstance(error.cause, DreamenvError):
                    raise error.cause from None
                raise DreamenvError(f"A Ray worker failed: {_last_line(error)}") from None
            except RayError as error:
                cause = _last_line(error)
                if worker is self.workers[slot]:
                    ray.kill(worker.actor)
                    self.workers[slot] = Worker(self._make, worker.node)
            else:
                # A last word from one that has been replaced may contradict its replacement.
                if worker is self.workers[slot]:
                    return result
        raise DreamenvError(f"A Ray worker died {LIVES} times over the same work. Run this again to go on. {cause}")

    def close(self) -> None:
        for worker in self.workers:
            ray.kill(worker.actor)


@contextmanager
def hire(address: str, make: Callable[[], object], most: int) -> Iterator[Crew]:
    """In a process that is connected to Ray already, that connection is used and left open."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            _connect(address)
            stack.callback(ray.shutdown)
        for kind in (EndpointModel, EmbeddedModel):
            ray.util.register_serializer(kind, serializer=_pack, deserializer=_unpack)
        try:
            ray.cloudpickle.dumps(make)  # type: ignore[no-untyped-call]
        except Exception as error:  # any object's own pickling may raise anything
            raise InputError(f"The agent or a model cannot be sent to Ray's workers: {_last_line(error)}") from None
        crew = Crew(make, most)
        stack.callback(crew.close)
        yield crew


def _connect(address: str) -> None:
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and "/" not in host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"--ray {address}: give the HOST:PORT of a running cluster's head, or 'auto'.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        if address != "auto":  # Ray itself goes on trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, RayError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {_last_line(error)} See `ray status`.") from None


def _pack(model: EndpointModel | EmbeddedModel) -> tuple[bool, dict[str, Any]]:
    """Connections, threads and loaded weights stay behind."""
    local = ("_connections", "worker", "chat", "_place", "_fingerprint")
    return isinstance(model, EmbeddedModel), {name: value for name, value in vars(model).items() if name not in local}


def _unpack(packed: tuple[bool, dict[str, Any]]) -> EndpointModel | EmbeddedModel:
    is_embedded, fields = packed
    model = EmbeddedModel() if is_embedded else EndpointModel(fields["name"], fields["base_url"])
    vars(model).update(fields)
    return model


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2][:300].rstrip(".") + "."
