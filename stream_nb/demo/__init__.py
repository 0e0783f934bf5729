"""The whole loop, with no set-up."""
