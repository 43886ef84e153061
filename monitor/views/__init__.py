"""Events to cells."""
