"""The wire formats of model providers and MCP, read into one neutral shape."""
