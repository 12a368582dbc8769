"""The controller: the only writer of Kubernetes objects. Each pass observes, decides and applies."""
