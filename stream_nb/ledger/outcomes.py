"""What can become of a label. The journal stores its place here: add to the end only."""

OUTCOMES = (
    *("", "learned", "repeat", "corrected", "retracted", "outranked"),
    *("limited", "rejected", "unknown", "expired", "undone"),
)
