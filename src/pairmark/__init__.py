"""pairmark."""
