"""Published gaze models. Importing this package, `entries` or `sources`, does not import torch."""
