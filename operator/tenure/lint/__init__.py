"""Checks manifests as the API server and the controller would, with no cluster."""
