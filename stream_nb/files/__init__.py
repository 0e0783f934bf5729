"""Reads the files of messages that users bring."""
