"""Measuring world models: metrics, the judge, AgentWorldBench, fidelity, comparisons and reports."""
