"""Every decision about a run, as pure functions of a snapshot. `decide.decide` is the way in."""
