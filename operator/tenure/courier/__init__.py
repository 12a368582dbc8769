"""Runs in a sandbox on a run's workspace, and hands its artifacts to the gateway. Standard library only."""
