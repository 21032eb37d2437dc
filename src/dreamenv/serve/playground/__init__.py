"""A page where the operator plays the served worlds. `static/` is the page, and `routes.py` what it calls."""

from dreamenv.serve.playground.routes import Playground

__all__ = ["Playground"]
