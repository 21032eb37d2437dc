"""SWE-bench instances as problems, and the agents' patches as predictions for the official harness."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from io import BytesIO
from pathlib import Path

from pydantic import BaseModel, Field

from dreamenv.agents.warmup.suite import Problem, Suite, lender
from dreamenv.core.errors import InputError, RealEnvironmentError
from dreamenv.core.files import read_records, read_text, validate, write_text
from dreamenv.core.tasks import Task
from dreamenv.core.world import World
from dreamenv.record.sandbox import Limits, Sandbox, require
from dreamenv.record.swe import RealSwe

NAME = "swe-bench"
ROOT, MAX_STEPS, PATCH_BYTES = "/testbed", 50, 2**24
INSTRUCTION = (
    f"Resolve this issue by changing the source of the repository in {ROOT}. Its dependencies are not installed, so"
    " its tests may not run.\n\n"
)
# A copy of git's folder is kept aside, since the agent may commit or remove its own. No attribute may alter a file.
_SETUP = (
    "git init -q && echo '* -text -ident -filter -working-tree-encoding' > .git/info/attributes"
    " && git config core.fileMode false && git add -Af && git commit -qm Base --allow-empty"
    " && cp -r .git /run/state/git"
)
_DIFF = "export GIT_DIR=/run/state/git GIT_WORK_TREE=.; git add -A >/dev/null 2>&1 && git diff --cached --binary HEAD"


class Instance(BaseModel):
    """Its other fields, the true patch and the tests among them, are never read."""

    instance_id: str = Field(pattern=r"^\w[\w.-]{0,150}$")
    repo: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    base_commit: str = Field(pattern=r"^[0-9a-fA-F]{7,64}$")
    problem_statement: str


class Checkout(RealSwe):
    """A sandbox with a commit's text files. Once it has been closed, `patch` has what was changed."""

    def __init__(self, repository: Path, commit: str) -> None:
        world = World(domain="swe", root=ROOT, files=_files_at(repository, commit))
        super().__init__(Sandbox(world, Limits(seconds=120, disk=2**31), _SETUP))
        self.patch: str | None = None

    async def close(self) -> None:
        try:
            with suppress(RealEnvironmentError):
                asked = {"seconds": self._sandbox.limits.seconds, "output": PATCH_BYTES, "background": False}
                patch, code, left_out = await self._sandbox.ask("run", command=_DIFF, folder=ROOT, **asked)
                self.patch = None if code != 0 or left_out else patch
        finally:
            await super().close()


def swe_bench(instances: Path, repositories: Path) -> Suite:
    require("git", "git")
    tools = lender(World(domain="swe"))
    problems: dict[str, Problem] = {}
    for place, record in read_records(instances):
        for item in record if isinstance(record, list) else [record]:
            instance = validate(Instance, item, place)
            if (name := instance.instance_id) in problems:
                raise InputError(f"{place}: the instance '{name}' is listed twice. Keep one.")
            repository = _find(instance, repositories, place)
            # A task must have a check. This one's verdict is dropped, since only the harness can grade a patch.
            fields = {"checks": [{"call": {"pattern": "."}}], "max_steps": MAX_STEPS}
            task = Task.model_validate(
                {"name": name, "instruction": INSTRUCTION + instance.problem_statement, **fields}
            )
            real = partial(Checkout, repository, instance.base_commit)
            problems[name] = Problem(NAME, task, instance.base_commit.lower(), tools, real)
    if not problems:
        raise InputError(f"{instances}: holds no instances.")
    return Suite(NAME, list(problems.values()))


def patch_file(folder: Path, side: str, seed: int, instance: str) -> Path:
    """Patches are kept apart from the trajectories, whose secrets are masked. In JSON, a line's end stays as it is."""
    return folder / "patches" / f"{side}.seed{seed}" / f"{instance}.json"


def write_predictions(folder: Path, side: str, seed: int, model: str, instances: Sequence[str]) -> Path:
    def lines() -> Iterator[str]:
        for instance in instances:
            patch = json.loads(read_text(patch_file(folder, side, seed, instance)))
            # The harness keeps its results by this name, and skips an instance that has some.
            name = f"{Path(model).name}.{side}.seed{seed}"
            yield json.dumps({"instance_id": instance, "model_name_or_path": name, "model_patch": patch}) + "\n"

    write_text(path := folder / f"predictions.{side}.seed{seed}.jsonl", lines())
    return path


def _find(instance: Instance, repositories: Path, place: str) -> Path:
    names = instance.repo.replace("/", "__"), instance.repo, instance.repo.partition("/")[2]
    found = next((repositories / name for name in names if (repositories / name).is_dir()), None)
    if not found:
        raise InputError(f"{place}: there is no checkout of {instance.repo}. Clone it to {repositories / names[0]}.")
    try:
        _git(found, "cat-file", "-e", f"{instance.base_commit}^{{commit}}")
    except InputError as error:
        raise InputError(f"{place}: {error} It needs a full clone, with the commit {instance.base_commit}.") from None
    return found


@lru_cache(maxsize=2)
def _files_at(repository: Path, commit: str) -> dict[str, str]:
    """From git's objects, so the checkout may be on any commit and is not touched. Links and binaries are left out."""
    entries = [
        entry.split(b"\t", 1) for entry in _git(repository, "ls-tree", "-rz", "--full-tree", commit).split(b"\0")
    ]
    blobs = [(entry[0].split()[2], entry[1]) for entry in entries if entry[0].startswith(b"100")]
    contents = BytesIO(_git(repository, "cat-file", "--batch", given=b"".join(blob + b"\n" for blob, _ in blobs)))
    files = {}
    for _, path in blobs:
        if not (size := contents.readline().split()[-1]).isdigit():
            raise InputError(f"{repository}: lacks some of the files of {commit}. It needs a full clone.")
        data = contents.read(int(size) + 1)[:-1]
        with suppress(UnicodeDecodeError):
            if b"\0" not in data:
                files[path.decode()] = data.decode()
    return files


def _git(repository: Path, *arguments: str, given: bytes = b"") -> bytes:
    done = subprocess.run(["git", "-C", repository, *arguments], input=given, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").partition("\n")[0]
        raise InputError(f"{repository}: git failed: {said}.")
    return done.stdout
