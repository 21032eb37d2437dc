"""Training world models with CPT, SFT and GSPO, and agents inside them."""
