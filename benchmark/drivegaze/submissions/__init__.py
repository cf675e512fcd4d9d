"""Entries to the leaderboard: their cards, adding one, and verifying them all."""
