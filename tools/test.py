"""The same as `skyspot test`."""

import sys

from skyspot.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
