"""Read, decide, deliver, commit."""
