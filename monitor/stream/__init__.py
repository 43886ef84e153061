"""All state that changes as blocks arrive."""
