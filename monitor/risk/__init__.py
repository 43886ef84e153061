"""What a model's answer is expected to cost, learned from the reference."""
