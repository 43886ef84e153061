"""The gate that knows the model: expected costs, their intervals, and the rule that settles them."""
