"""Two Kafka libraries behind one protocol."""
