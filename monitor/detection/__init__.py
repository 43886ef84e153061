"""Rolling counts, their statistics and thresholds, and density ratios."""
