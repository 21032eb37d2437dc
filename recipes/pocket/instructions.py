"""Recordings edited to obey a simulation instruction. Only reads are edited, so every other answer stays true."""

from dreamenv.agents.explorers.shell.words import Words
from dreamenv.domains import Effect, find_domain, shell
from dreamenv.simulate.simulator import start_of

RULES = (
    "Every use of {subject} fails with: {message}",
    "{subject} is broken. It only ever prints '{message}'.",
    'Answer {subject} with "{message}", whatever its arguments. All else works as usual.',
    "Make {subject} return this and nothing more: {message}",
    "Whenever the agent calls {subject}, the result is `{message}`.",
    "The output of {subject} is always: {message}",
)
MESSAGES = (
    "Error: {problem}|Error {digit}0{digit}: {problem}|{Noun} is {status}, ask {user}|fatal: {problem} ({hex})"
    "|Error: the {noun} is {adjective}|{Phrase}"
)


def with_instruction(run):
    """The run with one tool or program made to misbehave, or None if none of its reads is used often enough."""
    domain, world, words = find_domain(run.domain), start_of(run), Words(f"instruction {run.to_line()}")
    tools = {tool.name: tool for tool in world.tools or domain.tools}
    uses, unfit, screen = {}, set(), run.screen
    for index, turn in enumerate(run.turns):
        action, text = turn.action, turn.observation.text
        names = shell.programs(domain.label(action)) if run.domain == "terminal" else {action.name}
        if len(names) == 1 and domain.effect(action, tools, screen, text) is Effect.READ:
            uses.setdefault(min(names), []).append(index)
        else:
            unfit |= names
        if domain.recalls(action) and "$?" in action.text:
            return None
        screen = text
    if not (subjects := sorted(name for name in uses.keys() - unfit if len(uses[name]) > 1)):
        return None
    subject, message, turns = words.choice(subjects), words.one(MESSAGES), list(run.turns)
    for index in uses[subject]:
        text = message
        if run.domain == "terminal":
            prompt = turns[index].observation.text.rpartition("\n")[2]
            text = f"{prompt} {domain.label(turns[index].action)}\n{message}\n{prompt}"
        turns[index] = turns[index].model_copy(update={"observation": domain.observation(text)})
    start = {**run.meta["start"], "instructions": words.choice(RULES).format(subject=subject, message=message)}
    return run.model_copy(update={"turns": turns, "meta": {**run.meta, "start": start, "edited": subject}})
