"""What happens after a decision: real costs, and what to label."""
