"""Metrics: pure functions and compiled kernels."""
