"""Talking to the Kubernetes API, and remembering what it said."""
