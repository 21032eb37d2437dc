"""The weights being trained, as a model that an agent can use. It notes each token that it is shown and samples."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import peft
from pydantic import JsonValue

from dreamenv.core.errors import BadReply, DreamenvError
from dreamenv.core.protocols import Message, Reply, Request
from dreamenv.core.trajectory import digest
from dreamenv.models.chat import Chat
from dreamenv.models.fused import can_fuse, fuse
from dreamenv.models.settings import CACHE_BYTES, Settings
from dreamenv.train.agent.speech import TextSpeech
from dreamenv.train.packs import Sample
from dreamenv.train.student import Student, activation_dtype

SETTLING = 64
"""Turns of the event loop between passes. In that many, an attempt whose step is known has asked again."""


class Snapshot:
    """A copy of the weights as they are now, on the batching engine.

    The engine runs on the event loop rather than in a thread, so that the same attempts make the same passes.
    """

    def __init__(self, student: Student, trained: Any, speech: TextSpeech, settings: Settings) -> None:
        dtype = str(activation_dtype(trained)).removeprefix("torch.")
        network = replace(student.weights, adapter=None).network(dtype).to(trained.device)
        if is_adapter := isinstance(trained, peft.PeftModel):
            network = peft.PeftModel(network, trained.active_peft_config)
        learnt = {name: weight for name, weight in trained.named_parameters() if weight.requires_grad}
        unknown = network.load_state_dict(learnt, strict=False).unexpected_keys
        assert not unknown, unknown
        network = (network.merge_and_unload() if is_adapter else network).eval().requires_grad_(False)
        if can_fuse(network):
            fuse(network)
        self.chat = Chat(network, speech.tokenizer, settings, CACHE_BYTES)
        self.chat.encoder = self.speech = speech
        self.asked = asyncio.Event()
        self.failure: Exception | None = None
        """Of the machine, such as a lack of memory. An attempt would take it for a crash of the agent's."""

    async def serve(self, attempts: "asyncio.Future[Any]") -> None:
        attempts.add_done_callback(lambda _: self.asked.set())
        while True:
            for _ in range(SETTLING):
                await asyncio.sleep(0)
            if self.failure:
                raise self.failure
            if attempts.done():
                del self.chat  # now, since the backward pass needs its memory
                return
            if self.chat.engine.busy:
                self.chat.engine.step()
            else:  # all are waiting for their worlds
                self.asked.clear()
                await self.asked.wait()


class Speaker:
    """The `Model` of one attempt."""

    plain = True

    def __init__(self, speech: TextSpeech, window: int) -> None:
        self.speech, self._window = speech, window
        self.samples: list[Sample] = []
        self.conversations: list[Sequence[Message]] = []

    def identity(self) -> JsonValue:
        return "policy"

    async def window(self) -> int:
        return self._window

    async def complete(self, request: Request) -> Reply:
        messages = self.speech.conversation(request)
        sample, reply = await self.reply(replace(request, messages=messages))
        self.samples.append(sample)
        self.conversations.append(messages)
        return self.speech.understood(request, reply, sample)

    async def reply(self, request: Request) -> tuple[Sample, Reply]:
        raise NotImplementedError

    async def aclose(self) -> None:
        pass

    def observations(self, texts: Sequence[str]) -> list[Sample]:
        """Those of the environment's `texts` that were shown whole, each where it was first shown."""
        found, left = [], list(texts)
        for messages in self.conversations:
            spoken = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
            for index in range(spoken[-1] + 1, len(messages)) if spoken else ():
                if messages[index]["content"] in left:
                    left.remove(messages[index]["content"])
                    found.append(self.speech.observation(messages, index))
        return [sample for sample in found if sample.answer]


class Policy(Speaker):
    def __init__(self, snapshot: Snapshot, seed: str) -> None:
        super().__init__(snapshot.speech, snapshot.chat.window)
        self._snapshot, self._seed = snapshot, seed

    async def reply(self, request: Request) -> tuple[Sample, Reply]:
        done, seed = Future[None](), int(digest(self._seed, request.seed), 16) % 2**31
        self._snapshot.asked.set()
        try:
            answer = self._snapshot.chat.start(replace(request, seed=seed), done)
            await asyncio.wrap_future(done)
        except BadReply:
            pass  # it went round in circles, which is the policy's own doing: an unfinished reply
        except DreamenvError:
            raise
        except Exception as error:
            self._snapshot.failure = error
            raise
        return Sample(answer.prompt, answer.output), answer.reply
