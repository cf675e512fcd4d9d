"""The published gaze models. Each has a folder under `networks`; the modules here serve them all."""
