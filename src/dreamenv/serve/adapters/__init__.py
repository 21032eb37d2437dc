"""Worlds for trainers and agent frameworks. Each module imports its own framework, so none is imported here."""
