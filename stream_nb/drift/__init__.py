"""Notices when the words of a stream, or the accuracy on its labels, change. It has no I/O and no clock."""
