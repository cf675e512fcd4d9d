"""Readers of the public datasets, laid out as their authors distribute them."""
