"""Training world models: CPT, SFT and GSPO."""
