"""Baselines that are built on a vision-language model."""
