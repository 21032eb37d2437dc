"""A spec from a one-line brief. The model chooses the tables and the words, and never a fact."""

from pathlib import Path
from random import Random

from dreamenv.build.fiction.spec import Spec
from dreamenv.build.fiction.themes import draw_spec
from dreamenv.core.errors import BadReply, InputError, NoUsableReply
from dreamenv.core.files import json_or_none, read_text, validate
from dreamenv.core.protocols import Message, Model, Reply, Request
from dreamenv.core.wire import END_THINK, THINK

ATTEMPTS = 4


async def write_spec(model: Model, brief: str, seed: int) -> Spec:
    """Each refusal is shown to the model. Raises `NoUsableReply` if no attempt gives a valid spec."""
    # Each seed shows another example, so that worlds differ even on a server that ignores seeds.
    example = draw_spec(Random(f"example {seed}")).model_dump_json(exclude_defaults=True)
    opening = [
        Message(role="system", content=read_text(Path(__file__).with_suffix(".txt")) + example),
        Message(role="user", content=brief),
    ]
    correction: list[Message] = []
    for attempt in range(ATTEMPTS):
        try:
            request = Request([*opening, *correction], (seed * ATTEMPTS + attempt) % 2**31, is_retry=attempt > 0)
            said = said_in(await model.complete(request))
        except BadReply as error:
            problem = f"{error}."
            continue
        try:
            return _spec(said)
        except InputError as error:
            problem = str(error)
        correction = [
            Message(role="assistant", content=said),
            Message(role="user", content=f"That cannot be used. Write the whole spec again.\n{problem}"),
        ]
    raise NoUsableReply(f"The model wrote no valid spec in {ATTEMPTS} attempts. Try a larger one. The last: {problem}")


def said_in(reply: Reply) -> str:
    said = reply.text.rpartition(END_THINK)[2].strip()
    if not reply.finished or not said or said.startswith(THINK):
        raise BadReply("the reply was empty or cut off")
    return said.encode(errors="replace").decode()  # a request cannot carry half a surrogate pair


def _spec(said: str) -> Spec:
    data = json_or_none(said[said.find("{") : said.rfind("}") + 1])
    if data is None:
        raise InputError("the reply does not hold one valid JSON object.")
    return validate(Spec, data, "spec")
