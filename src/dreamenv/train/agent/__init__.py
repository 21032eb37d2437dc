"""Training an agent in simulated worlds: a supervised start, then multi-turn GSPO."""
