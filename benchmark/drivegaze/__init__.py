"""A benchmark harness and leaderboard for driver attention."""

import lazy_loader

# The names are listed in the stub beside this file. Each loads on first use, so that start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
