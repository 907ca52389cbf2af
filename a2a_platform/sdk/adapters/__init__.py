"""Agents written for other frameworks. Each module needs its framework, so this one imports none of them."""
