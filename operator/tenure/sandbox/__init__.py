"""The sandbox as Kubernetes objects: building them, and reading what became of them. Pure."""
