"""The `drivegaze` command. With no arguments, it runs the demo."""

import sys

from drivegaze.cli import main

if __name__ == "__main__":
    main(sys.argv[1:] or ["demo"])
