"""Runs the streaming logic on a transport: threads, clocks and retries."""
