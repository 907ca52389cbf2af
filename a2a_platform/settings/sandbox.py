"""Bundles and their sandbox."""
