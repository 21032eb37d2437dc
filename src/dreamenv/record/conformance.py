"""The checks that every environment passes, real or simulated."""

from collections.abc import Sequence

from pydantic import JsonValue

from dreamenv.core.errors import InputError
from dreamenv.core.protocols import Environment
from dreamenv.core.trajectory import Action, Observation
from dreamenv.domains import Domain, find_domain


async def check_environment(
    environment: Environment, domain: Domain | str, actions: Sequence[JsonValue], *, repeatable: bool = True
) -> None:
    """Raise `AssertionError` at the first broken rule, and close the environment.

    `actions` are taken twice, with a reset between, so a write followed by a read tests most. Pass
    `repeatable=False` if answers hold times or ids, or if `reset` cannot undo a write.
    """
    domain = find_domain(domain) if isinstance(domain, str) else domain
    _require(bool(actions), "give at least one action")
    try:
        first = await _run(environment, domain, actions)
        second = await _run(environment, domain, [domain.action(action) for action in actions], after_mistake=True)
        for before, after in zip(first, second, strict=True):
            _require(before == after or not repeatable, f"after reset, {before[:200]!r} became {after[:200]!r}")
    finally:
        await environment.close()
    await environment.close()  # closing twice is allowed


async def _run(
    environment: Environment, domain: Domain, actions: Sequence[Action | JsonValue], after_mistake: bool = False
) -> list[str]:
    screen = await environment.reset()
    _require(isinstance(screen, str), "reset must return a string")
    _require(bool(screen) == domain.has_screen, "reset must return the first screen, or '' in a domain that has none")
    if after_mistake:
        try:
            await environment.step(42)
        except InputError:
            pass
        else:
            _require(False, "a malformed action must raise InputError")
    texts = [screen]
    for action in actions:
        seen = await environment.step(action)
        _require(isinstance(seen, Observation), "step must return an Observation")
        _require(seen.source != "real" or seen.origin == "recorded", "a real observation's origin is 'recorded'")
        flaw = domain.flaw(seen.text, screen)
        _require(flaw is None, f"{flaw}: {seen.text[:200]!r}")
        texts.append(seen.text)
    return texts


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)
