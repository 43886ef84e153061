"""Raw values to typed arrays."""
