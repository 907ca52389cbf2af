"""Webhooks. Each config is a cursor on its task's event log, and workers move it by calling the receiver."""
