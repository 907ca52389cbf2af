"""Programs written against the official SDKs. Each runs in a process of its own, in its own environment."""
