"""What `a2a-platform send` shows and saves."""
