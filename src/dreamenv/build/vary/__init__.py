"""Many worlds and tasks from a few seeds. Start at `vary` in batch.py, and at `make` in variant.py."""
