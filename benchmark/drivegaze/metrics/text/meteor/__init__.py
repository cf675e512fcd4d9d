"""METEOR 1.5 for English, with normalisation: the same counts as its Java release gives."""
