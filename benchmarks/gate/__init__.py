"""What abstaining costs and saves."""
