"""Scores of a predicted attention map against the true one."""
