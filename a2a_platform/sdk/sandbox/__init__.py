"""What runs inside a bundle's sandbox. The worker relies on none of it once `boot` has let the bundle's code in."""
