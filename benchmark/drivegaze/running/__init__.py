"""Running models over a dataset: predicting, scoring and saving, a video at a time."""
