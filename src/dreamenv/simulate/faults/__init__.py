"""Seeded faults, between an agent and any environment. Start at `Injector.step`."""

from dreamenv.simulate.faults.faulty import Faulty
from dreamenv.simulate.faults.fit import Declared, candidates, check_fault, kinds_for
from dreamenv.simulate.faults.pages import offered

__all__ = ["Declared", "Faulty", "candidates", "check_fault", "kinds_for", "offered"]
