"""Baseline predictors, registered with drivegaze as any plug-in would be."""
