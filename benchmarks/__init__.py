"""Speed and memory, timed from outside the product, each beside its peer in the same run."""
