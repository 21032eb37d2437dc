"""The step pipeline: contract, then what is known, then the model."""
