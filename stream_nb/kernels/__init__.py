"""All the compiled code. It sees arrays only."""
