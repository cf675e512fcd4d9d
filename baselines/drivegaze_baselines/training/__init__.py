"""One training loop for all the gaze models. `job.train` is what `drivegaze train` calls."""
