"""From the files that a study names to typed, checked patients."""
