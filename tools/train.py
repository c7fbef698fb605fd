"""The same as `skyspot train`."""

import sys

from skyspot.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
