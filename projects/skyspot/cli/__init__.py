"""The `skyspot` command. A command imports torch only once it runs, so `--help` is quick."""

import argparse
import io
import sys
import time
from collections.abc import Sequence

from skyspot import __version__
from skyspot.cli import benchmark, check, convert, demo, detect, evaluate, export, test, train
from skyspot.core.errors import SkyspotError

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
}
_TRAIN_EXTRA = (
    "cv2",
    "huggingface_hub",
    "mmcv",
    "mmdet",
    "mmengine",
    "onnx",
    "onnxscript",
    "safetensors",
    "torch",
)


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
        args.run(args)
    except (SkyspotError, OSError) as error:
        return _fail(str(error))
    except ImportError as error:
        if "libGL" in str(error):
            return _fail(
                "OpenCV's desktop build needs libGL, which this system lacks; install it (libgl1), "
                'or run: pip install --force-reinstall --no-deps "opencv-python-headless<4.13"'
            )
        if str(error.name).split(".")[0] in _TRAIN_EXTRA:
            return _fail('this command needs the training stack; run: pip install ".[train]"')
        raise
    except KeyboardInterrupt:
        print("\nskyspot: interrupted", file=sys.stderr)
        return 130
    return 0


def _fail(message: str) -> int:
    print(f"skyspot: error: {message}", file=sys.stderr)
    return 1
