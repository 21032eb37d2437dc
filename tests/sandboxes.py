import asyncio
import os
import shutil

import pytest

from dreamenv import World
from dreamenv.record.sandbox import Limits, Sandbox

needs_sandbox = pytest.mark.skipif(
    not ((shutil.which("bwrap") and shutil.which("tmux")) or os.environ.get("CI")), reason="needs bwrap and tmux"
)


def sandbox(files=None, **limits):
    return Sandbox(World(domain="swe", files=files or {}), Limits(**limits))


def observe(environment, *actions):
    async def run():
        try:
            await environment.reset()
            return [await environment.step(action) for action in actions]
        finally:
            await environment.close()

    return asyncio.run(run())


def texts(environment, *actions):
    return [seen.text for seen in observe(environment, *actions)]
