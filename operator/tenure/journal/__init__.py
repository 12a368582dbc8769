"""The journal: an append-only hash chain for each run, signed at its end."""
