"""What `stream_nb.sklearn` and `stream_nb.river` share. Inputs may be fractions, so counts are floats."""
