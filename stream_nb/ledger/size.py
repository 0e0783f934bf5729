"""How many ids a ledger remembers. Apart, so that `--help` loads no kernel."""

DEFAULT_IDS = 1_000_000
MOST_IDS = 100_000_000
