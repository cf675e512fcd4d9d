"""Tables, leaderboards and figures, made from records alone."""
