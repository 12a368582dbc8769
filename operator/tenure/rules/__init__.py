"""What a run may spend and do at the gateway. Pure, like the decisions in `lifecycle`."""
