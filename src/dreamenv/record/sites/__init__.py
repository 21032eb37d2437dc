"""Sites to record on: small ones made from a seed, and a user's folder."""
