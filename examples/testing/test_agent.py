"""An agent's tests in simulated worlds. `pytest examples/testing` replays them with no model."""

import asyncio

import dreamenv


def closer(instruction, tools, step):
    """Closes a ticket. When the reply is an error, it looks before it tries again."""
    for _ in range(3):
        if not step("close_ticket", {"id": "T-2"}).is_error or "closed" in step("get_ticket", {"id": "T-2"}).text:
            return "T-2"
    return "It could not be closed."


def test_a_lost_reply_does_not_close_it_twice(dream):
    faults = [{"kind": "lost_reply", "tool": "close_ticket", "nth": 1}]
    run = asyncio.run(dreamenv.attempt(closer, dream("mcp"), "close-ticket", seed=1, faults=faults))
    assert run.meta["success"], run.meta["reasons"]


def test_a_read_works_on_the_second_try(dream):
    episode = dream("terminal").episode(seed=1, faults=[{"kind": "error", "nth": 1}])
    assert "TARGET" not in episode.step("cat backup.conf").text
    assert "TARGET" in episode.step("cat backup.conf").text  # the model was asked this once, and dreams/ has its answer
