"""An instruction in a model's words. Its literal facts are checked to survive; its meaning cannot be."""

import re

from dreamenv.build.fiction.brief import said_in
from dreamenv.core.errors import BadReply
from dreamenv.core.protocols import Message, Model, Request

ATTEMPTS = 2
PROMPT = (
    "Reword the request below as someone might put it to an assistant, in a style of your choosing. It must ask for"
    " exactly the same thing. Copy everything in backticks, and every id, path and number, exactly as it is. Add no"
    " fact and no hint. Do not carry the request out. Reply with the new wording alone."
)
_FACT = re.compile(r'`[^`]+`|"[^"\n]+"|[\w/.@#-]*(?:\d|\w[/_@.]\w)(?:[\w/.@-]*\w)?')


def facts(text: str) -> set[str]:
    """What is quoted, and each word that is a number, an id or a path."""
    return {fact.strip('`"') for fact in _FACT.findall(text)}


async def reword(model: Model, instruction: str, seed: int) -> str | None:
    """None if each attempt lost a fact or added one."""
    messages = [Message(role="system", content=PROMPT), Message(role="user", content=instruction)]
    for attempt in range(ATTEMPTS):
        try:
            said = said_in(await model.complete(Request(messages, seed + attempt, is_retry=attempt > 0)))
        except BadReply:
            continue
        is_fitting = len(instruction) / 3 < len(said) < 3 * len(instruction) + 100
        if is_fitting and said != instruction and facts(said) == facts(instruction):
            return said
    return None
