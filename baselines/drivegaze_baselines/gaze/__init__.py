"""Published gaze models. Importing this package, or `sources`, does not import torch."""
