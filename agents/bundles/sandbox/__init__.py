"""A bubblewrap sandbox, from the worker's side: what it sees, its limits and its way out to the network."""
