"""The metric `facts`: the road users, signals and places in a text, each with its side, state and action."""
