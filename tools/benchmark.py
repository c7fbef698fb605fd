"""The same as `skyspot benchmark`."""

import sys

from skyspot.cli import main

if __name__ == "__main__":
    sys.exit(main(["benchmark", *sys.argv[1:]]))
