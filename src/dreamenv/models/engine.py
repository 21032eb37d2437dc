"""Decoding many requests at once. They join and leave between passes, and a pass holds the new tokens of them all."""

from collections import deque
from concurrent.futures import InvalidStateError
from contextlib import suppress
from typing import Any

import torch

from dreamenv.models.job import Job
from dreamenv.models.packed import Row, Track
from dreamenv.models.settings import CACHE_BYTES
from dreamenv.models.shared_cache import SharedCache, can_share
from dreamenv.models.single_cache import SingleCache

PASS_TOKENS = 512
"""About the most prompt tokens in a pass, so that a long prompt holds up no other request for long."""
DRAFT_TOKENS = 1024


class Engine:
    """For one thread only."""

    def __init__(self, network: Any, cache_bytes: int = CACHE_BYTES) -> None:
        self.network, self.passes, self.tokens_read = network, 0, 0
        self.cache = SharedCache(network, cache_bytes) if can_share(network) else SingleCache(network)
        self._waiting: deque[Job] = deque()
        self._running: dict[Job, Track] = {}

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, job: Job) -> None:
        self._waiting.append(job)

    @torch.inference_mode()
    def step(self) -> None:
        """One pass. Whatever goes wrong is told to the request that it concerns."""
        for job in [job for job in self._running if job.done.cancelled()]:
            self._finish(job)
        while self.cache.overfull:  # the newest makes way, and later reads its context again
            job, track = self._running.popitem()
            self.cache.close(track)
            self._waiting.appendleft(job)
        self._admit()
        if rows := self._plan():
            self._run(rows)

    def _admit(self) -> None:
        while self._waiting and sum(len(job.context) - len(t.tokens) for job, t in self._running.items()) < PASS_TOKENS:
            job = self._waiting[0]
            try:
                if not job.done.cancelled():
                    if not (track := self.cache.open(job.context, job.similar)):
                        return
                    self._running[job] = track
                    if not job.output:
                        job.cached = len(track.tokens)
            except Exception as error:
                self._finish(job, error)
            self._waiting.popleft()

    def _plan(self) -> dict[Job, Row]:
        rows, room, count = {}, PASS_TOKENS, len(self._running)
        for job, track in self._running.items():
            backlog = job.context[len(track.tokens) :]
            tokens, draft = backlog[: max(room, 1)], []
            if tokens == backlog and self.cache.may_draft(len(backlog)):
                # A right guess saves a share of a pass, which is worth less the more requests there are to share it.
                draft = job.draft(boldness=1 + 2 / count, most=DRAFT_TOKENS // count)
            rows[job] = Row(track, tokens + draft, len(draft) + 1)
            room -= len(tokens)
        return rows

    def _run(self, rows: dict[Job, Row]) -> None:
        failure = self._try(rows)
        if failure and len(rows) == 1:
            self._finish(next(iter(rows)), failure)
        elif failure:  # apart, to find whose fault it was, or to need less memory
            del failure  # its traceback holds the pass's tensors
            for job, row in rows.items():
                self._run({job: row})

    def _try(self, rows: dict[Job, Row]) -> Exception | None:
        try:
            results = self.cache.forward(list(rows.values()))
        except Exception as error:
            return error
        self.passes += 1
        for (job, row), logits in zip(rows.items(), results, strict=True):
            self.tokens_read += len(row.tokens)
            if len(row.track.tokens) >= len(job.context):
                self._advance(job, row.track, logits)
        return None

    def _advance(self, job: Job, track: Track, logits: torch.Tensor) -> None:
        try:
            ended = job.advance(logits, track.tokens[len(job.context) :])
            self.cache.rewind(track, len(job.context) - 1)
        except Exception as error:
            return self._finish(job, error)
        if ended:
            self._finish(job)

    def _finish(self, job: Job, error: Exception | None = None) -> None:
        if track := self._running.pop(job, None):
            self.cache.close(track)
        with suppress(InvalidStateError):  # it was cancelled
            job.done.set_exception(error) if error else job.done.set_result(None)
