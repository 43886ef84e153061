"""The minimax rule and the decisions."""
