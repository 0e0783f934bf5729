"""One narrow interface to topics, with two homes: Kafka and SQLite."""
