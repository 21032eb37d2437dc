"""The model stage: ask, check the reply, and ask again a bounded number of times."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dreamenv.core.errors import BadReply, BrokenReply, ContextOverflow, NoUsableReply, SimulatorError
from dreamenv.core.protocols import Message, Model, Reply, Request
from dreamenv.core.schemas import misfit
from dreamenv.core.trajectory import Action, Observation, digest
from dreamenv.core.wire import CHARACTERS_PER_TOKEN, MARKER, read_reply
from dreamenv.simulate.history import History
from dreamenv.simulate.prompt import Note, Prompt, Prompter, room_in
from dreamenv.simulate.watching import Feed, feed

ATTEMPTS = 3
REFITS = 5
NARROWING = 0.6

_OUT_OF_ROLE = re.compile(
    r"^### Turn \d+\n\*\*.*|^\*\*(?:Action|Reference):\*\*\n.*|\A\s*<(?:tool_call>|function=).*"
    r"|\A\s*(?:(?:Okay|OK|Sure|Now|Next|First)[,!]? )?(?:[Ll]et me|I'll|I will|I need to|I should|I'm going to) .*",
    re.MULTILINE,
)


class Predictor:
    def __init__(self, model: Model, prompter: Prompter, brackets: Mapping[str, str]) -> None:
        """`brackets` holds, for each tool known to answer in JSON, the character that its answers begin with."""
        self.model, self.prompter, self._brackets = model, prompter, brackets
        self._scale = 1.0
        """Below 1 once this world's text has proved denser in tokens than was guessed."""

    async def predict(self, history: History, action: Action, notes: Sequence[Note], seed: str) -> Observation:
        failures: list[BadReply] = []
        refits = 0
        while len(failures) < ATTEMPTS:
            window, scale = await self.model.window(), self._scale
            room = int(room_in(window) * scale)
            prompt = self.prompter.build(history, action, notes, room, self.model.plain)
            draw = int(digest(seed, len(failures)), 16) % 2**31
            try:
                with feed(1 + len(failures) + refits) as live:
                    if self.model.plain:
                        reply = await self._ask_plainly(prompt, history, action, draw, bool(failures), live)
                    else:
                        request = Request(prompt.messages, draw, on_text=live.hear if live else None)
                        reply = await self.model.complete(request)
                    text, reasoning = read_reply(reply)
                    observation = self._checked(text, history, action, prompt)
                    if live:
                        live.show(observation.text, reasoning)
            except ContextOverflow as overflow:
                refits += 1
                if refits > REFITS:
                    self._scale = 1.0
                    raise ContextOverflow(
                        f"Even a narrowed prompt is too long: {overflow}. Use a larger window."
                    ) from None
                if await self.model.window() == window:
                    self._scale = scale * NARROWING * min(prompt.size / max(room, 1), 1)
            except BadReply as problem:
                failures.append(problem)
            else:
                facts = {"reasoning": reasoning, "usage": reply.usage, "narrowed": prompt.narrowed}
                return observation.model_copy(update={"source": "model", "origin": "generated", **facts})
        blame = SimulatorError if any(isinstance(failure, BrokenReply) for failure in failures) else NoUsableReply
        reasons = "; ".join(dict.fromkeys(map(str, failures)))
        raise blame(f"The model gave no usable reply in {ATTEMPTS} attempts: {reasons}.")

    async def _ask_plainly(
        self, prompt: Prompt, history: History, action: Action, seed: int, retry: bool, live: Feed | None
    ) -> Reply:
        """A small model seldom stops by itself, and once it has strayed it is started in the expected form."""
        domain, screen = self.prompter.domain, history.now.position.screen
        bracket = self._brackets.get(action.name, "")

        def ending(text: str) -> int | None:
            text = text[len(MARKER) :]
            if bracket and text.startswith(bracket):
                end = _end_of_json(text)
            elif bracket and "\n" in text and not domain.observation(text).is_error:
                end = text.index("\n") + 1  # it will be refused, so waiting for the rest is no use
            else:
                end = domain.ending(action, screen, text)
            return end and end + len(MARKER)

        form = bracket or (screen.partition("\n")[0] if domain.shows_screen(2) else "")
        opening = prompt.messages[-1]["content"]
        begun = Message(role="assistant", content=max(opening, MARKER + form, key=len) if retry else opening)
        # It mostly copies, so a reply longer than its whole prompt is rambling.
        limit = max(prompt.size // CHARACTERS_PER_TOKEN, 1024)
        request = Request([*prompt.messages[:-1], begun], seed, limit, ending, retry, _output_schema(history, action))
        if live:
            live.ending, request = ending, replace(request, on_text=live.hear)
        reply = await self.model.complete(request)
        end = ending(reply.text)
        used = reply.usage.prompt_tokens + reply.usage.output_tokens
        window = await self.model.window()
        if not (end or reply.finished) and used >= window and reply.usage.prompt_tokens > window // 2:
            raise ContextOverflow(f"the prompt's {reply.usage.prompt_tokens} tokens left too few for the reply")
        return replace(reply, text=reply.text[:end], finished=True) if end else reply

    def _checked(self, text: str, history: History, action: Action, prompt: Prompt) -> Observation:
        position = history.now.position
        text = text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair; files cannot
        observation = position.rules.domain.observation(text)
        for speech in _OUT_OF_ROLE.findall(text):
            # A file may say "Let me know", but then the model has been shown it.
            if not any(speech.strip() in message["content"] for message in prompt.messages):
                raise BadReply("the model spoke as the agent instead of the environment")
        bracket = self._brackets.get(action.name)
        # Prose may be the tool's real answer to an unusual call, but a small model's is only chatter.
        if (
            bracket
            and (self.model.plain or text.startswith(bracket))
            and not (observation.is_error or _end_of_json(text))
        ):
            raise BadReply("the result is not JSON, as the tool's recorded results are")
        if flaw := position.rules.domain.flaw(text, position.screen):
            raise BadReply(flaw)
        schema = _output_schema(history, action)
        if schema is not None and not observation.is_error and (problem := misfit(schema, text)):
            raise BadReply(f"the result breaks the tool's output schema ({problem[:200]})")
        return observation


def _output_schema(history: History, action: Action) -> dict[str, Any] | None:
    tool = history.now.position.rules.tools.get(action.name)
    return tool.outputSchema if tool else None


def _end_of_json(text: str) -> int | None:
    try:
        return json.JSONDecoder().raw_decode(text)[1]
    except (ValueError, RecursionError):
        return None
