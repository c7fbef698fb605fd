"""Checking that saved weights fit a model. MMEngine would only log a mismatch and go on."""

from pathlib import Path
from typing import Any

from mmengine.runner import Runner
from torch import nn

from skyspot.core.errors import ModelError
from skyspot.training.checkpoints import read_checkpoint


def detector_of(runner: Runner) -> nn.Module:
    """The model inside any distributed or test-time wrappers."""
    model = runner.model
    while hasattr(model, "module"):
        model = model.module
    return model


def check_fit(runner: Runner, weights: dict[str, Any], source: object, exact: bool) -> None:
    """Unless `exact`, as for fine-tuning, it is enough that most of the model is filled."""
    wanted = detector_of(runner).state_dict()
    shapes = {k.removeprefix("module."): getattr(v, "shape", None) for k, v in weights.items()}
    unfilled = [name for name, values in wanted.items() if shapes.get(name) != values.shape]
    spare = [name for name in shapes if name not in wanted]
    if (unfilled or spare) if exact else len(unfilled) > 0.9 * len(wanted):
        raise ModelError(
            f"{source}: its weights do not fit this config's model ({len(unfilled)} of "
            f"{len(wanted)} tensors are missing or of another shape and {len(spare)} are left "
            f"over, such as {[*unfilled, *spare][0]}); use the config that it was trained with"
        )


def check_start_weights(runner: Runner, load_from: str | Path | None, exact: bool) -> None:
    if load_from and "://" not in str(load_from):
        check_fit(runner, read_checkpoint(load_from)["state_dict"], load_from, exact)
