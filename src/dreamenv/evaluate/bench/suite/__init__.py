"""The rule-checked suite: benchmark rows that carry their own checks, so they need no judge."""

from dreamenv.evaluate.bench.suite.checks import check

__all__ = ["check"]
