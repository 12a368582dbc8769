"""Runs AI agents on Kubernetes under a lease they cannot outlive."""
