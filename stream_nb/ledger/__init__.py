"""Which label stands for each message, and what became of each label. It knows nothing of topics."""
