"""The `tenure` command, also the kubectl plugin `kubectl tenure`."""
