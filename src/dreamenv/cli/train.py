"""`dreamenv train`."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dreamenv.cli.display import progress, show, tell
from dreamenv.cli.options import ModelOptions, with_shared_options
from dreamenv.core.errors import InputError, install_advice

if TYPE_CHECKING:
    from dreamenv.train.agent.recipe import AgentRecipe
    from dreamenv.train.recipe import Recipe

app = typer.Typer(help="Train a world model, or an agent. Run a command again to resume it.", no_args_is_help=True)

Redo = Annotated[bool, Option("--force", help="Do a stage again if its settings or data have changed.")]
Traces = Annotated[
    list[Path] | None, Argument(metavar="[TRACES.jsonl]...", help="By default the world's own.", show_default=False)
]
JudgeModel = Annotated[str | None, Option(help="Grades predictions. Without one, rules do.")]
JudgeUrl = Annotated[str | None, Option(help="The judge's endpoint. [env: DREAMENV_JUDGE_API_KEY]")]


@dataclass(frozen=True)
class TrainOptions:
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Becomes the model.")]
    world: Annotated[
        Path | None, Option(metavar="WORLD", help="Where the traces were recorded. By default, what each one says.")
    ] = None
    model: Annotated[str | None, Option(help="A Hugging Face id or folder. By default the pocket model.")] = None
    revision: Annotated[str | None, Option(help="The model's revision.")] = None
    lora_rank: Annotated[int, Option(help="0 trains all the weights.")] = 32
    window: Annotated[int | None, Option(help="In tokens.")] = None
    plain: Annotated[bool | None, Option("--plain/--tagged", help="Whether the model skips reasoning and tags.")] = None
    epochs: Annotated[float, Option(help="Passes over the data.")] = 1
    learning_rate: Annotated[float | None, Option(help="By default it depends on the stage.")] = None
    seed: int = 0
    force: Redo = False

    def run(self, stage: str, traces: list[Path] | None, **own: Any) -> None:
        from dreamenv.core.files import validate
        from dreamenv.train.recipe import Recipe

        if not (traces or self.world):
            raise InputError("Name the traces to train on, a --world that has some, or both.")
        data = [{"traces": path, "world": self.world} for path in traces or [None]]  # type: ignore[list-item]
        fields = {name: value for name, value in vars(self).items() if name in Recipe.model_fields}
        fields[stage] = {"data": data, "epochs": self.epochs, "learning_rate": self.learning_rate, **own}
        _run(validate(Recipe, fields, "the options"), self.force)


@app.command()
@with_shared_options
def cpt(
    options: TrainOptions,
    traces: Traces = None,
    document: Annotated[list[Path] | None, Option(metavar="FILE", help="Plain text to mix in. Repeat it.")] = None,
    masking: Annotated[bool, Option(help="Leave out most turns that only repeat their action.")] = True,
) -> None:
    """Learn from whole trajectories."""
    options.run("cpt", traces, documents=document or [], masking=masking)


@app.command()
@with_shared_options
def sft(
    options: TrainOptions,
    traces: Traces = None,
    teacher_model: Annotated[str | None, Option(help="Writes the reasoning. Without one, answers are plain.")] = None,
    teacher_base_url: Annotated[str | None, Option(help="Its endpoint. [env: DREAMENV_API_KEY]")] = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
) -> None:
    """Learn the steps that a simulator would ask the model for."""
    teacher, judge = (
        _endpoint("teacher", teacher_model, teacher_base_url),
        _endpoint("judge", judge_model, judge_base_url),
    )
    options.run("sft", traces, teacher=teacher, judge=judge)


@app.command()
@with_shared_options
def rl(
    options: TrainOptions,
    traces: Traces = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeUrl = None,
    max_tokens: Annotated[int | None, Option(help="Of a sample. By default a third of the window.")] = None,
) -> None:
    """Learn from rewards with GSPO, on one turn of each trajectory."""
    options.run("rl", traces, judge=_endpoint("judge", judge_model, judge_base_url), max_tokens=max_tokens)


@app.command()
@with_shared_options
def agent(
    options: ModelOptions,
    worlds: Annotated[list[str], Argument(metavar="WORLD...", help="World files, folders of them, or bundled names.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Becomes the agent's model.")],
    agent_model: Annotated[
        str | None, Option(metavar="NAME", help="A Hugging Face id or folder. By default SmolLM2-135M-Instruct.")
    ] = None,
    native: Annotated[bool, Option("--native", help="Train its own tool calls, to serve it at an endpoint.")] = False,
    task: Annotated[list[str] | None, Option(metavar="NAME", help="Only this task. Can be repeated.")] = None,
    rollouts: Annotated[
        list[Path] | None, Option(metavar="FILE", help="First learn the successes in this file. Can be repeated.")
    ] = None,
    solutions: Annotated[bool, Option("--solutions", help="First learn the tasks' solutions.")] = False,
    seeds: Annotated[int, Option(min=1, metavar="N", help="How many seeds each task gets.")] = 3,
    group: Annotated[int, Option(min=2, metavar="N", help="Attempts at each task and seed.")] = 8,
    agent_max_tokens: Annotated[int | None, Option(help="Of a turn. By default a third of the window.")] = None,
    observation_weight: Annotated[float, Option(help="Of a loss for predicting observations, such as 0.05.")] = 0,
    judge_model: Annotated[str | None, Option(help="Grades tasks that have a rubric.")] = None,
    judge_base_url: JudgeUrl = None,
    lora_rank: Annotated[int, Option(help="0 trains all the weights.")] = 32,
    learning_rate: Annotated[float | None, Option(help="Of GSPO.")] = None,
    seed: int = 0,
    force: Redo = False,
) -> None:
    """Train an agent with GSPO on the tasks of simulated worlds. --model names the worlds' model."""
    from dreamenv.core.files import validate
    from dreamenv.train.agent.recipe import AgentRecipe

    practice = {"seeds": seeds, "samples": group, "max_tokens": agent_max_tokens, "learning_rate": learning_rate}
    practice |= {"observation_weight": observation_weight}
    fields = {
        **({"model": agent_model} if agent_model else {}),
        **{"worlds": worlds, "output": output, "tasks": task or [], "lora_rank": lora_rank, "seed": seed},
        "calls": "native" if native else "text",
        "world_model": {name: value for name, value in vars(options).items() if value is not None},
        "sft": {"rollouts": rollouts or [], "solutions": solutions} if rollouts or solutions else None,
        "rl": {**practice, "judge": _endpoint("judge", judge_model, judge_base_url)},
    }
    _run(validate(AgentRecipe, fields, "the options"), force)


@app.command()
def run(recipe: Annotated[Path, Argument(metavar="RECIPE.yaml")], force: Redo = False) -> None:
    """Run each stage of a recipe. One that has `worlds` trains an agent."""
    from pydantic import RootModel

    from dreamenv.core.yamlfile import read_yaml
    from dreamenv.train.agent.recipe import AgentRecipe
    from dreamenv.train.recipe import read_recipe

    is_agent = "worlds" in read_yaml(RootModel[dict[Any, Any]], recipe).root
    _run(read_yaml(AgentRecipe, recipe).placed_in(recipe.parent) if is_agent else read_recipe(recipe), force)


def _endpoint(role: str, model: str | None, base_url: str | None) -> dict[str, str] | None:
    if model and base_url:
        return {"model": model, "base_url": base_url}
    if model or base_url:
        raise InputError(f"A {role} needs both --{role}-model and --{role}-base-url.")
    return None


def _run(recipe: "Recipe | AgentRecipe", force: bool) -> None:
    if not all(map(find_spec, ("torch", "peft", "trl", "tensorboard"))):
        raise InputError(f"Training needs the 'train' extra. {install_advice('train')}")
    speaks = os.environ.get("RANK", "0") == "0"  # launchers give their processes one terminal
    with progress("Loading") if speaks else nullcontext(lambda text: None) as update:
        from dreamenv.train.prepare import summary
        from dreamenv.train.recipe import Recipe
        from dreamenv.train.run import train

        def report(text: str) -> None:
            (tell if "from step" in text else update)(text)

        if isinstance(recipe, Recipe):
            stages = train(recipe, report, force)
        else:
            from dreamenv.train.agent.run import train_agent

            stages = train_agent(recipe, report, force)
    if not speaks:
        return
    for name, counts in stages.items():
        show(f"{name}: {summary(counts)}")
        for reason, count in counts["left_out"].items():
            show(f"  left out, {reason}: {count:,}")
    if isinstance(recipe, Recipe):
        show(f"Use it with --model {recipe.output}")
    elif recipe.calls == "text":
        show(f"Use it with --agent-model {recipe.output}")
    else:
        show(f"Serve {recipe.output} with tool calling, and use it with --agent-model NAME --agent-base-url URL")
