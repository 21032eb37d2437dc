"""Naming a judge, the same way in every command that asks one."""

import re
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.models import EndpointModel

_JUDGE_FLAGS = {"--base-url": "--judge-base-url", "--model": "--judge-model", "DREAMENV_API_KEY": "--judge-api-key"}

JudgeModel = Annotated[str | None, Option(metavar="NAME", help="The judge.")]
JudgeUrl = Annotated[str | None, Option(metavar="URL", help="The judge's OpenAI-compatible endpoint.")]
JudgeKey = Annotated[
    str | None, Option(metavar="KEY", help="[env: DREAMENV_JUDGE_API_KEY; for api.openai.com also OPENAI_API_KEY]")
]


def open_judge(
    name: str | None, base_url: str | None, api_key: str | None, concurrency: int, **sampling: object
) -> "EndpointModel":
    from dreamenv.evaluate.judge import judge_model

    if not (name and base_url):
        raise InputError("A judge needs both --judge-model NAME and --judge-base-url URL.")
    try:
        model = judge_model(name, base_url, api_key, **sampling)
    except InputError as error:
        raise InputError(f"For the judge: {about_the_judge(str(error))}") from None
    model.concurrency = concurrency
    return model


def rubric_judge(
    name: str | None, base_url: str | None, api_key: str | None, concurrency: int
) -> "EndpointModel | None":
    return open_judge(name, base_url, api_key, concurrency, temperature=0) if name or base_url else None


def about_the_judge(advice: str) -> str:
    """An endpoint's advice names the model's options."""
    return re.sub(r"[\w-]+", lambda word: _JUDGE_FLAGS.get(word[0], word[0]), advice)
