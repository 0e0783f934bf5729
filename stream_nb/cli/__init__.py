"""The `stream-nb` command."""
