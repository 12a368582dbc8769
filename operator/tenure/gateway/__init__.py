"""The gateway: the journal's door for readers, and for sandboxes that hand in artifacts."""
