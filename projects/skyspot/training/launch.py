"""Joining the other ranks, and building a stock Runner that is quiet on the terminal."""

import importlib
import io
import itertools
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import torch
from mmengine import dist
from mmengine.config import Config
from mmengine.runner import Runner

from skyspot.core.errors import ConfigError, SkyspotError
from skyspot.runtime.backends.base import usable_cores
from skyspot.training.checkpoints import use_safe_loader
from skyspot.training.config.resolve import Machine

CONFIG_FILE = "config.py"
_OUR_HOOKS = ("DeviceHook", "ProgressHook")
_RUNNERS = itertools.count(1)


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def joined(launcher: str, config: dict[str, Any]) -> Iterator[Machine]:
    """Be one of the launcher's ranks. MMEngine's own start-up fails without a GPU."""
    cuda = torch.cuda.is_available()
    if launcher == "pytorch" and "RANK" not in os.environ:
        raise ConfigError("--launcher pytorch needs torchrun; start with tools/dist_train.sh")
    if launcher != "none" and cuda:
        dist.init_dist(launcher, **config.get("env_cfg", {}).get("dist_cfg", {}))
    elif launcher == "pytorch":
        torch.distributed.init_process_group("gloo")
    elif launcher != "none":
        raise ConfigError(f"--launcher {launcher} needs GPUs; on CPUs use tools/dist_train.sh")
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    yield Machine(dist.get_world_size(), cuda, max(1, usable_cores() // local_ranks))
    if launcher != "none":
        dist.barrier()
        torch.distributed.destroy_process_group()


def build_runner(config: dict[str, Any], work_dir: Path, launcher: str) -> Runner:
    """The runner saves the config in `work_dir`, and logs to a file there."""
    importlib.import_module("skyspot.plugins")
    use_safe_loader()
    logging.raiseExceptions = False  # on a full disk, each log line would print a traceback
    hooks = [hook for hook in config.get("custom_hooks") or [] if hook["type"] not in _OUR_HOOKS]
    config = config | {
        "work_dir": str(work_dir),
        "launcher": launcher,
        "default_scope": "mmdet",
        # Runners that share a name and a second also share their log, clock and visualiser.
        "experiment_name": f"{config.get('experiment_name') or 'run'}_{next(_RUNNERS)}",
        "custom_hooks": [*hooks, *({"type": name} for name in _OUR_HOOKS)],
    }
    if launcher != "none" and not torch.cuda.is_available():
        config.setdefault(
            "model_wrapper_cfg",
            {
                "type": "MMDistributedDataParallel",
                "device_ids": None,  # the runner would name a GPU
                "broadcast_buffers": False,
                "find_unused_parameters": config.get("find_unused_parameters", False),
            },
        )
    # The logger keeps the stream that it finds when it is made.
    with redirect_stdout(_Discard()):
        runner = Runner.from_cfg(Config(config, cfg_text=" ", filename=CONFIG_FILE))
    load_or_resume = runner.load_or_resume

    def load_quietly() -> None:
        with redirect_stdout(_Discard()):  # it lists each unfilled tensor; `check_fit` judges those
            load_or_resume()

    runner.load_or_resume = load_quietly
    return runner


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """While modules are being built, these errors mean a wrong name or argument in `source`."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{source}: {error}") from error
    except SkyspotError:
        raise
    except (AssertionError, FileNotFoundError, KeyError, TypeError, ValueError) as error:
        cause = str(error).strip("'\"").split(". Please check")[0] or type(error).__name__
        remedy = "correct it in the config or in --cfg-options"
        raise ConfigError(f"{source}: {cause}; {remedy}") from error
