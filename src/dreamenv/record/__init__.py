"""Turning what real environments did into trajectories."""
