"""The options of `dreamenv bench`. Each has upstream's spelling, and ours too where the two differ."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dreamenv.cli.display import tell, working
from dreamenv.cli.options import BASE_URL_HELP, MODEL_HELP, ModelOptions
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.evaluate.bench.stages import Inferring, Judging
    from dreamenv.evaluate.bench.worklist import Selection, Worklist
    from dreamenv.models import EndpointModel

RESULTS = Path("results")
SLOTS = 64

Predictions = Annotated[Path, Option(metavar="FILE", help="Ours or upstream's, or a run's folder.", show_default=False)]
OutputDir = Annotated[
    Path, Option("--output-dir", "--output", "-o", metavar="DIR", help="Run again with it to resume.")
]
Domains = Annotated[list[str] | None, Option("--domain", metavar="NAME", help="Only this domain. Repeatable.")]
Ids = Annotated[list[str] | None, Option("--id", metavar="ID", help="Only rows with this id. Repeatable.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Only the first N rows of each domain.")]
Jobs = Annotated[int, Option(min=1, max=1000, metavar="N", help="Requests at once, to each endpoint.")]

Prompts = Annotated[Path | None, Option(metavar="DIR", help="Use the judge prompts in a checkout of Qwen-AgentWorld.")]
MaxRetries = Annotated[int, Option(min=1, metavar="N", help="Attempts at a valid verdict.")]


@dataclass(frozen=True)
class InferOptions(ModelOptions):
    model: Annotated[str | None, Option("--model-name", "--model", metavar="NAME", help=MODEL_HELP)] = None
    base_url: Annotated[str | None, Option("--model-base-url", "--base-url", metavar="URL", help=BASE_URL_HELP)] = None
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


def judging_stage(model: "EndpointModel", prompts: Path | None, attempts: int) -> "Judging":
    from dreamenv.evaluate.bench.stages import Judging
    from dreamenv.evaluate.judge import Judge

    return Judging(Judge(model, prompts, attempts), model.concurrency)
