"""The contract with a model: its card, its clips and predictions, and how it is found and built."""
