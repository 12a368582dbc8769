"""The public API as types: what users write, what they read back, and the CRDs generated from both."""
