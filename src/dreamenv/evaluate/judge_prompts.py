"""What the judge is told: our prompts, or those in a user's checkout of Qwen-AgentWorld."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dreamenv.core.errors import InputError
from dreamenv.core.files import read_text
from dreamenv.core.protocols import Case, Message
from dreamenv.core.trajectory import Record, digest
from dreamenv.core.yamlfile import read_yaml

_SYSTEM_FILE = "judge_system_prompt.txt"
_QUESTION_FILE, _QUESTION = Path("eval/lwm_eval_utils/task_configs.py"), "JUDGE_USER_PROMPT"
_FIELD = re.compile(r"\{\{|\}\}|\{(\w+)\}")


class _Ours(Record):
    rubric: str
    domains: dict[str, str]
    question: str


@dataclass(frozen=True)
class JudgePrompts:
    origin: str
    systems: dict[str, str]
    """By domain. The entry for '' serves any other domain."""
    question: str
    as_upstream: bool = False
    """Whether outputs are stripped and fenced as upstream's script does it."""

    @property
    def name(self) -> str:
        """Differs whenever the words do."""
        return f"{self.origin} {digest(self.systems, self.question)[:8]}"

    def system(self, domain: str) -> str:
        if system := self.systems.get(domain) or self.systems.get(""):
            return system
        raise InputError(f"--prompts has no {domain}/{_SYSTEM_FILE}. Add it, or choose other rows with --domain.")

    def messages(self, case: Case, prediction: str, history: Sequence[Message], turn: str) -> list[Message]:
        # Upstream's prompts refer to these headings, so they are part of the format.
        context = "".join(m["content"] + ("\n" if m["role"] == "user" else "\n\n") for m in history)
        fields = {
            "context": context and f"# Context (Historical Interactions):\n\n{context}",
            "world_model_input": f"# Current Turn:\n\n{turn}",
            "predicted_observation": f"**World Model Output (Simulated):**\n{self._fenced(prediction)}",
            "ground_truth": f"**Ground Truth (Real Output):**\n{self._fenced(case.truth)}",
        }
        question = _FIELD.sub(lambda field: fields.get(field[1], field[0]) if field[1] else field[0][0], self.question)
        return [
            Message(role="system", content=self.system(case.domain)),
            Message(role="user", content=question.strip()),
        ]

    def _fenced(self, output: str) -> str:
        if self.as_upstream:
            return f"```\n{output.strip()}\n```"
        # Longer than any inside, so that a prediction cannot close it and pose as the truth.
        fence = "`" + max(["``", *re.findall("`+", output)], key=len)
        return f"{fence}\n{output}\n{fence}"


def load_prompts(folder: Path | None = None) -> JudgePrompts:
    """`folder` is a checkout, or any folder of DOMAIN/judge_system_prompt.txt files."""
    ours = read_yaml(_Ours, Path(__file__).parent / "prompts" / "judge.yaml")
    if folder is None:
        systems = {domain: f"{ours.rubric}\n{note}" for domain, note in ours.domains.items()}
        return JudgePrompts("dreamenv", {"": ours.rubric, **systems}, ours.question)
    prompts = folder / "prompts" if (folder / "prompts").is_dir() else folder
    systems = {path.parent.name.lower(): read_text(path) for path in prompts.glob(f"*/{_SYSTEM_FILE}")}
    if not systems:
        raise InputError(f"{folder}: holds no DOMAIN/{_SYSTEM_FILE}. Give --prompts a checkout of Qwen-AgentWorld.")
    source = prompts.resolve().parent / _QUESTION_FILE
    if not source.exists():
        return JudgePrompts("a folder's rubrics with dreamenv's question", systems, ours.question)
    return JudgePrompts("upstream", systems, _question_in(source), as_upstream=True)


def _question_in(source: Path) -> str:
    """The file is parsed and never run."""
    try:
        statements = ast.parse(read_text(source)).body
    except (SyntaxError, ValueError, RecursionError):
        statements = []
    for statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name == _QUESTION:
                return text
    raise InputError(f"{source}: does not set {_QUESTION} to a plain string. Check out commit cd0aa83.")
