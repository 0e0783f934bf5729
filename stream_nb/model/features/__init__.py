"""From texts to features. A feature is bytes: one for its kind, then its text in UTF-8."""
