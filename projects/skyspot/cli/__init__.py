"""The `skyspot` command. A command imports torch only once it runs, so `--help` is quick."""

import argparse
import io
import sys
import time
from collections.abc import Sequence

from skyspot import __version__
from skyspot.cli import (
    benchmark,
    check,
    convert,
    demo,
    detect,
    doctor,
    evaluate,
    export,
    test,
    train,
)
from skyspot.core.errors import SkyspotError, needing

_COMMANDS = {
    "detect": detect,
    "train": train,
    "test": test,
    "eval": evaluate,
    "benchmark": benchmark,
    "check": check,
    "convert": convert,
    "export": export,
    "demo": demo,
    "doctor": doctor,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("skyspot", description="Find small objects in drone imagery.")
    parser.add_argument("--version", action="version", version=f"skyspot {__version__}")
    parser.set_defaults(started=time.monotonic())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may be beyond the console's script
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with needing("this command"):
            args.run(args)
    except (SkyspotError, OSError) as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("there is not enough memory for this input; close other programs, or split it")
    except KeyboardInterrupt:
        print("\nskyspot: interrupted", file=sys.stderr)
        return 130
    return 0


def _fail(message: str) -> int:
    print(f"skyspot: error: {message}", file=sys.stderr)
    return 1
