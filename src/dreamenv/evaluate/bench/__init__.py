"""AgentWorldBench: its rows, the model's and the judge's stages, and the scores."""
