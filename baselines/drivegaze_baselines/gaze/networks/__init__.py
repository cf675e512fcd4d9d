"""The architectures. Each takes its authors' input tensors and returns maps without a channel axis."""
