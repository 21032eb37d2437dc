"""Agents, the one loop that runs them in any environment, and recording what they do."""
