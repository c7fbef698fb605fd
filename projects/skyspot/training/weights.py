"""Checking that saved weights fit a model. MMEngine would only log a mismatch and go on."""

from pathlib import Path
from typing import Any

from mmengine.runner import Runner

from skyspot.core.errors import ModelError
from skyspot.training.checkpoints import HUB, read_checkpoint


def detector_of(runner: Runner) -> Any:
    """The model inside any distributed or test-time wrappers."""
    model = runner.model
    while hasattr(model, "module"):
        model = model.module
    return model


def check_fit(runner: Runner, source: str | Path, exact: bool) -> str:
    """How much of the model they fill. Unless `exact`, as for fine-tuning, a tenth is enough."""
    wanted, weights = detector_of(runner).state_dict(), read_checkpoint(source)["state_dict"]
    shapes = {k.removeprefix("module."): getattr(v, "shape", None) for k, v in weights.items()}
    unfilled = [name for name, values in wanted.items() if shapes.get(name) != values.shape]
    spare = [name for name in shapes if name not in wanted]
    if (unfilled or spare) if exact else len(unfilled) > 0.9 * len(wanted):
        raise ModelError(
            f"{source}: its weights do not fit this config's model ({len(unfilled)} of "
            f"{len(wanted)} tensors are missing or of another shape and {len(spare)} are left "
            f"over, such as {[*unfilled, *spare][0]}); use the config that it was trained with"
        )
    return f"{len(wanted) - len(unfilled)} of {len(wanted)} tensors start from {source}"


def local_start_weights(config: dict[str, Any]) -> str | None:
    """Those that `read_checkpoint` reads by itself."""
    source = str(config.get("load_from") or "")
    return source if source and "://" not in source.removeprefix(HUB) else None
