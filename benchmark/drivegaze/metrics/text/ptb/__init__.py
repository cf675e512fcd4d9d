"""Penn Treebank (PTB) tokens, as pycocoevalcap gives them.

Every rule and word list in this package describes the observed output of its Java tokenizer.
"""

from drivegaze.metrics.text.ptb.tokenizer import Tokenizer

__all__ = ["Tokenizer"]
