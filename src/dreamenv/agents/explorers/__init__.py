"""Seeded agents that wander widely through a real environment, to make training data."""
