"""The Kafka side: clients, the sidecar's loop, routing and codecs."""
