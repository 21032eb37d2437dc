"""Worlds for other programs: thin adapters over the one episode object."""
