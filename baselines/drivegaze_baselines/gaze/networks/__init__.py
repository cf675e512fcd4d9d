"""One folder for each gaze network, or family of them.

A folder's `__init__.py` has the card and the released weights, and imports no torch. Its `model.py` has the
pre-processing, the loss and the recipe. The network and its checkpoint layout are there too, or beside it.
"""
