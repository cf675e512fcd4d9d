"""Each network with all that its authors put around it: inputs, post-processing, loss and recipe."""
