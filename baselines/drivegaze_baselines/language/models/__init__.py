"""The models that are trained to give a map and a text."""
