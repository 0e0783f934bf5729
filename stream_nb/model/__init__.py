"""Features, counts and scoring rules."""
