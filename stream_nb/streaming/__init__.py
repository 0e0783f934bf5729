"""The logic of learners and scorers. It has no I/O and no clock, so a simulation can drive it."""
