"""The alert rule, and changes in words."""
