"""Ways to read the counts. None of them changes any."""
