"""Metrics, probes and pages."""
