"""The options of `dreamenv bench`. Each has upstream's spelling, and ours too where the two differ."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dreamenv.cli.display import tell, working
from dreamenv.cli.options import ModelOptions
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.evaluate.bench.stages import Inferring, Judging
    from dreamenv.evaluate.bench.worklist import Selection, Worklist

RESULTS = Path("results")
SLOTS = 64
_JUDGE_FLAGS = {"--base-url": "--judge-base-url", "--model": "--judge-model", "DREAMENV_API_KEY": "--judge-api-key"}

Predictions = Annotated[Path, Option(metavar="FILE", help="Ours or upstream's, or a run's folder.", show_default=False)]
OutputDir = Annotated[Path, Option("--output-dir", "-o", metavar="DIR", help="Run again with it to resume.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a self-contained report.")]
Domains = Annotated[list[str] | None, Option("--domain", metavar="NAME", help="Only this domain. Can be repeated.")]
Ids = Annotated[list[str] | None, Option("--id", metavar="ID", help="Only rows with this id. Can be repeated.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Only the first N rows of each domain.")]
Jobs = Annotated[int, Option(min=1, max=1000, metavar="N", help="Requests at once, to each endpoint.")]

JudgeModel = Annotated[str | None, Option(metavar="NAME", help="The judge.")]
JudgeUrl = Annotated[str | None, Option(metavar="URL", help="The judge's OpenAI-compatible endpoint.")]
JudgeKey = Annotated[
    str | None, Option(metavar="KEY", help="[env: DREAMENV_JUDGE_API_KEY; for api.openai.com also OPENAI_API_KEY]")
]
Prompts = Annotated[Path | None, Option(metavar="DIR", help="Use the judge prompts in a checkout of Qwen-AgentWorld.")]
MaxRetries = Annotated[int, Option(min=1, metavar="N", help="Attempts at a valid verdict.")]


@dataclass(frozen=True)
class InferOptions(ModelOptions):
    model: Annotated[
        str | None,
        Option("--model-name", "--model", help="The endpoint's model, or a Hugging Face id or folder to embed."),
    ] = None
    base_url: Annotated[str | None, Option("--model-base-url", "--base-url", help="An OpenAI-compatible endpoint.")] = (
        None
    )
    model_api_key: Annotated[str | None, Option(metavar="KEY", help="[env: DREAMENV_API_KEY]")] = None
    seed: Annotated[int, Option(help="Another seed draws other samples.")] = 0
    data_dir: Annotated[Path | None, Option(metavar="DIR", help="Holds DOMAIN_test.jsonl files. Or one file.")] = None
    dataset: Annotated[
        str | None, Option(metavar="NAME[@REVISION]", help="On Hugging Face. By default Qwen/AgentWorldBench.")
    ] = None
    output_dir: OutputDir = RESULTS
    domains: Domains = None
    ids: Ids = None
    limit: Limit = None
    jobs: Jobs = SLOTS

    def stage(self) -> "Inferring":
        from dreamenv.evaluate.bench.stages import Inferring
        from dreamenv.models import EndpointModel

        model = self.open()
        if not isinstance(model, EndpointModel):
            return Inferring(model, 1, self.seed)
        key = self.model_api_key or model.api_key
        model = EndpointModel(model.name, model.base_url, key, model.settings, concurrency=self.jobs, verbatim=True)
        return Inferring(model, self.jobs, self.seed)

    def rows(self) -> "Worklist":
        from dreamenv.evaluate.bench.worklist import DATA_SET, Worklist, download

        if self.data_dir and self.dataset:
            raise InputError("Give --data-dir or --dataset, not both.")
        if not self.data_dir:
            tell(f"Taking the rows from the Hugging Face data set {self.dataset or DATA_SET}.")
        source = self.data_dir or download(self.dataset or DATA_SET)
        with working("Reading the rows"):
            return Worklist(source, selection(self.domains, self.ids, self.limit))


def selection(domains: list[str] | None, ids: list[str] | None, limit: int | None) -> "Selection":
    from dreamenv.evaluate.bench.worklist import Selection

    return Selection(domains or (), ids or (), limit)


def judging_stage(
    name: str | None,
    base_url: str | None,
    api_key: str | None,
    prompts: Path | None,
    *,
    attempts: int,
    concurrency: int,
    **sampling: object,
) -> "Judging":
    from dreamenv.core.files import validate
    from dreamenv.evaluate.bench.stages import Judging
    from dreamenv.evaluate.judge import Judge, judge_key
    from dreamenv.models import EndpointModel, Settings

    if not (name and base_url):
        raise InputError("A judge needs both --judge-model NAME and --judge-base-url URL.")
    # Upstream sets no top-p or top-k, and those of the world model are nothing to do with a judge.
    given = {"top_p": 1, "top_k": 0, **{setting: value for setting, value in sampling.items() if value is not None}}
    settings = validate(Settings, given, "judge settings")
    try:
        model = EndpointModel(name, base_url, api_key or judge_key(base_url), settings, concurrency=concurrency)
    except InputError as error:
        raise InputError(f"For the judge: {about_the_judge(str(error))}") from None
    return Judging(Judge(model, prompts, attempts), concurrency)


def about_the_judge(advice: str) -> str:
    """An endpoint's advice names the model's options."""
    return re.sub(r"[\w-]+", lambda word: _JUDGE_FLAGS.get(word[0], word[0]), advice)
