"""Simulate an agent's environment with a language world model."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dreamenv.agents.attempt import attempt as attempt
    from dreamenv.agents.chat import ChatAgent as ChatAgent
    from dreamenv.agents.lookahead import Branch as Branch
    from dreamenv.agents.lookahead import async_lookahead as async_lookahead
    from dreamenv.agents.lookahead import lookahead as lookahead
    from dreamenv.agents.loop import Answer as Answer
    from dreamenv.agents.loop import run_agent as run_agent
    from dreamenv.agents.preflight import Policy as Policy
    from dreamenv.agents.preflight import Preflight as Preflight
    from dreamenv.agents.preflight import preflight as preflight
    from dreamenv.agents.rollout import async_rollout as async_rollout
    from dreamenv.agents.rollout import rollout as rollout
    from dreamenv.agents.stress import async_stress as async_stress
    from dreamenv.agents.stress import stress as stress
    from dreamenv.agents.summary import summarize as summarize
    from dreamenv.agents.surprise import Surprise as Surprise
    from dreamenv.agents.surprise import async_surprise as async_surprise
    from dreamenv.agents.surprise import surprise as surprise
    from dreamenv.core.errors import DreamenvError as DreamenvError
    from dreamenv.core.errors import InputError as InputError
    from dreamenv.core.errors import RealEnvironmentError as RealEnvironmentError
    from dreamenv.core.errors import SimulatorError as SimulatorError
    from dreamenv.core.faults import Fault as Fault
    from dreamenv.core.faults import schedule as schedule
    from dreamenv.core.protocols import Agent as Agent
    from dreamenv.core.protocols import Case as Case
    from dreamenv.core.protocols import Environment as Environment
    from dreamenv.core.protocols import Message as Message
    from dreamenv.core.protocols import Model as Model
    from dreamenv.core.protocols import Reply as Reply
    from dreamenv.core.protocols import Request as Request
    from dreamenv.core.protocols import Scorer as Scorer
    from dreamenv.core.tasks import Task as Task
    from dreamenv.core.trajectory import Action as Action
    from dreamenv.core.trajectory import Observation as Observation
    from dreamenv.core.trajectory import Trajectory as Trajectory
    from dreamenv.core.trajectory import Turn as Turn
    from dreamenv.core.world import Tool as Tool
    from dreamenv.core.world import World as World
    from dreamenv.domains import Domain as Domain
    from dreamenv.domains import Effect as Effect
    from dreamenv.evaluate.verify import verify as verify
    from dreamenv.models import EmbeddedModel as EmbeddedModel
    from dreamenv.models import EndpointModel as EndpointModel
    from dreamenv.models import ScriptedModel as ScriptedModel
    from dreamenv.models import Settings as Settings
    from dreamenv.record.conformance import check_environment as check_environment
    from dreamenv.simulate.blocking import Episode as Episode
    from dreamenv.simulate.episode import AsyncEpisode as AsyncEpisode
    from dreamenv.simulate.faults import Faulty as Faulty
    from dreamenv.simulate.simulator import Simulator as Simulator
    from dreamenv.simulate.simulator import load as load
    from dreamenv.simulate.watching import Progress as Progress
    from dreamenv.simulate.watching import watching as watching

# Imported on first use, so that the command line starts at once.
_EXPORTS = {
    "agents.loop": "Answer run_agent",
    "agents.attempt": "attempt",
    "agents.chat": "ChatAgent",
    "agents.preflight": "Policy Preflight preflight",
    "agents.rollout": "async_rollout rollout",
    "agents.stress": "async_stress stress",
    "agents.lookahead": "Branch async_lookahead lookahead",
    "agents.summary": "summarize",
    "agents.surprise": "Surprise async_surprise surprise",
    "core.faults": "Fault schedule",
    "core.tasks": "Task",
    "evaluate.verify": "verify",
    "simulate.faults": "Faulty",
    "record.conformance": "check_environment",
    "core.errors": "DreamenvError InputError RealEnvironmentError SimulatorError",
    "core.protocols": "Agent Case Environment Message Model Reply Request Scorer",
    "core.trajectory": "Action Observation Trajectory Turn",
    "core.world": "Tool World",
    "domains": "Domain Effect",
    "models": "EmbeddedModel EndpointModel ScriptedModel Settings",
    "simulate.blocking": "Episode",
    "simulate.episode": "AsyncEpisode",
    "simulate.simulator": "Simulator load",
    "simulate.watching": "Progress watching",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dreamenv' has no attribute '{name}'")
        return getattr(import_module(f"dreamenv.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
