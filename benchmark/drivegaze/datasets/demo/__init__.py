"""Synthetic drives, generated from a seed. They test the pipeline, and say nothing of real drivers."""
