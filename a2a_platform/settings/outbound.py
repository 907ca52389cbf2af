"""Outbound calls and webhooks."""
