"""What a tenant sees of its tasks and does to its agents, for the management API and the console alike."""
