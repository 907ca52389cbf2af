"""Metrics, logs and traces. Any layer but the SDK may import this one, which needs no Django."""
