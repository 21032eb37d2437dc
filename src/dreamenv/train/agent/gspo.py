"""Multi-turn GSPO on TRL.

To TRL an attempt is one completion: the tokens that the policy sampled in all its turns, and no others. Its prompt is
only the attempt's number. Each turn is scored after the very prompt that it was sampled from, so the history may be
rewritten between turns, as it is when reasoning is dropped. What turns share is computed once.
"""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import pad

from dreamenv.agents.attempt import attempt
from dreamenv.core.errors import InputError, SimulatorError
from dreamenv.core.trajectory import Trajectory, digest, write_trajectories
from dreamenv.models.settings import Settings
from dreamenv.simulate.blocking import wait
from dreamenv.train.agent.arena import Arena
from dreamenv.train.agent.policy import Policy, Snapshot
from dreamenv.train.agent.recipe import Practice
from dreamenv.train.agent.speech import TextSpeech
from dreamenv.train.gspo import PackedTrainer, gspo_settings, numbered
from dreamenv.train.packs import Sample, pack
from dreamenv.train.student import Student

ATTEMPTS = "attempts"
PATIENCE = 64
"""Attempts in a row that may go unscored."""

# A discarded attempt is counted, and needs no warning of its own.
logging.getLogger("trl.trainer.grpo_trainer").addFilter(lambda line: "returned `None`" not in line.getMessage())


@dataclass
class Rollout:
    run: Trajectory
    samples: list[Sample]
    observations: list[Sample]
    teaches: bool = True
    """False if its advantage is sure to be 0, so that it need not be read."""

    @property
    def reward(self) -> float | None:
        reward = self.run.meta.get("reward")
        return reward if isinstance(reward, float) else None

    @property
    def tokens(self) -> list[int]:
        return [token for sample in self.samples for token in sample.answer]


class AgentTrainer(PackedTrainer):
    def __init__(
        self, student: Student, stage: Practice, speech: TextSpeech, arena: Arena, arguments: dict[str, Any]
    ) -> None:
        # Processes make different numbers of passes, so no pass may wait for the others.
        settings = gspo_settings(student, stage, arguments | {"ddp_broadcast_buffers": False})
        for name in ("fsdp", "deepspeed", "use_vllm", "router_aux_loss_coef", "mask_truncated_completions"):
            if getattr(settings, name):
                raise InputError(f"rl.trainer: '{name}' cannot be used in training an agent.")
        settings.router_aux_loss_coef = 0.0
        first = student.recipe.seed
        self.problems = list(arena.problems(range(first, first + stage.seeds)))
        if len(self.problems) < (needed := settings.generation_batch_size // settings.num_generations):
            raise InputError(
                f"rl: a batch takes {needed} tasks and seeds, and there are {len(self.problems)}."
                " Use more 'seeds', a smaller 'batch' or fewer processes."
            )
        network, data = student.network(settings.bf16), numbered(len(self.problems))
        super().__init__(network, self._rewards, settings, data, processing_class=speech.tokenizer)
        self.rollout_func = self._roll_out
        self.rollouts: list[Rollout] = []
        self._student, self._speech, self._arena = student, speech, arena
        self._observation_weight, self._unscored = stage.observation_weight, 0
        self._observation_loss: torch.Tensor | float = 0.0

    def _roll_out(self, prompts: list[str], _: Any) -> dict[str, Any]:
        limits: dict[str, Any] = {"max_tokens": self.max_completion_length, "window": self._student.window}
        sampling = Settings(temperature=self.temperature, top_p=self.top_p, top_k=self.top_k or 0, **limits)
        self.rollouts = wait(self._attempts(Snapshot(self._student, self.model, self._speech, sampling), prompts))
        self._check_health()
        name = f"{self.state.global_step:06}-{self.accelerator.process_index}.jsonl"
        write_trajectories(Path(str(self.args.output_dir), ATTEMPTS, name), (each.run for each in self.rollouts))
        for _, members in groupby(zip(prompts, self.rollouts, strict=True), lambda pair: pair[0]):
            group = [rollout for _, rollout in members]
            is_level = len(group) == self.num_generations and len({r.reward for r in group} - {None}) < 2
            for rollout in group:
                rollout.teaches = not is_level or bool(self.beta)
        return {
            "prompt_ids": [[number] for number in range(len(prompts))],
            "completion_ids": [rollout.tokens or [self._student.end] for rollout in self.rollouts],
            "env_mask": [[1] * len(rollout.tokens) or [0] for rollout in self.rollouts],
            "logprobs": None,
        }

    async def _attempts(self, snapshot: Snapshot, prompts: list[str]) -> list[Rollout]:
        async def one(place: int, number: str) -> Rollout:
            (name, task, seed), arena = self.problems[int(number)], self._arena
            policy = Policy(snapshot, digest(self.args.seed, self.state.global_step, self.args.process_index, place))
            agent = self._speech.agent(policy)
            run = await attempt(agent, arena.world(name), task, seed, judge=arena.judge, name=name)
            if "failure" in run.meta:
                return Rollout(run, [], [])
            shown = [turn.observation.text for turn in run.turns] if self._observation_weight else []
            return Rollout(run, policy.samples, policy.observations(shown))

        attempts = asyncio.gather(*(one(place, number) for place, number in enumerate(prompts)))
        try:
            await snapshot.serve(attempts)
        finally:
            attempts.cancel()
        return attempts.result()

    def _check_health(self) -> None:
        failed = [rollout.run.meta for rollout in self.rollouts if rollout.reward is None]
        self._unscored = self._unscored + len(failed) if len(failed) == len(self.rollouts) else 0
        outages = [meta for meta in failed if meta["outage"]]
        if self._unscored and (outages or self._unscored >= PATIENCE):
            cause = (outages or failed)[0]["failure"]
            raise SimulatorError(f"{cause} No attempt could be scored. Run this again to resume.")

    def _rewards(self, log_metric: Any, **_: Any) -> list[float | None]:
        """TRL leaves an attempt with no reward out of its group's mean and spread."""
        for rollout in self.rollouts:
            log_metric("discarded", float(rollout.reward is None))
            if rollout.reward is not None:
                log_metric("success", float(rollout.run.meta["success"] is True))
        return [rollout.reward for rollout in self.rollouts]

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Any, attention_mask: Any, logits_to_keep: int, *more: Any, **options: Any
    ) -> Any:
        rollouts: list[Rollout] = [self.rollouts[number] for number in input_ids[:, -logits_to_keep - 1].tolist()]
        turns = [rollout.samples if rollout.teaches else [] for rollout in rollouts]
        shown = [sample for rollout in rollouts for sample in rollout.observations if torch.is_grad_enabled()]
        # Even with nothing to learn there is one pass, since other processes wait for its gradients.
        wanted = [*(sample for samples in turns for sample in samples), *shown] or [Sample([0], [0])]
        found = self._read_once(model, wanted)
        nothing = next(iter(found.values()))[:, :0]

        def joined(samples: Iterable[Sample]) -> torch.Tensor:
            return torch.cat([nothing, *(found[_key(sample)] for sample in samples)], 1)

        self._observation_loss = -joined(shown)[0].mean() if shown else 0.0
        both = torch.stack([pad(row, (0, logits_to_keep - row.shape[1])) for row in map(joined, turns)])
        return both[:, 0], both[:, 1].detach(), None

    def _read_once(self, model: Any, samples: Sequence[Sample]) -> dict[object, torch.Tensor]:
        """For each different sample, a row of log-probabilities and a row of entropies."""
        different = sorted({_key(sample): sample for sample in samples}.values(), key=lambda s: s.prompt + s.answer)
        packs = pack(different, self._student.window, self._student.branching)
        rows = torch.cat([torch.stack(self.read(model, packed)) for packed in packs], 1)
        parts = rows.split_with_sizes([len(sample.answer) for sample in different], 1)
        return dict(zip(map(_key, different), parts, strict=True))

    def _compute_loss(self, model: Any, inputs: Any) -> Any:
        loss = super()._compute_loss(model, inputs)  # type: ignore[no-untyped-call]
        return loss + self._observation_weight * self._observation_loss / self.current_gradient_accumulation_steps


def _key(sample: Sample) -> object:
    return tuple(sample.prompt), tuple(sample.answer)
