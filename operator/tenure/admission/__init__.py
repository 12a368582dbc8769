"""Who holds which lock in a namespace, as a pure function of its ledger and its runs."""
