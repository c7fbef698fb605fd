"""Reading weights without running code.

MMEngine's loader falls back to plain pickle, and its safe list has `getattr`, so with it a
stranger's checkpoint can run anything. Our commands put this loader in its place.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from mmengine.runner import CheckpointLoader
from safetensors.torch import load_file

from skyspot.core.errors import ModelError
from skyspot.training.model_file import read_model_file

CHECKPOINT_VERSION = 1
LAST_CHECKPOINT = "last.pth"


class _Inert:
    """Stands in for the logging history of a stock checkpoint, and does nothing."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


_HISTORY_NAMES = (
    "builtins.getattr",
    "mmengine.logging.history_buffer.HistoryBuffer",
    *(
        f"numpy.{core}.multiarray.{function}"
        for core in ("core", "_core")
        for function in ("_reconstruct", "scalar")
    ),
    *(f"numpy.{kind.__name__}" for kind in (np.ndarray, np.dtype)),
)


def empty_message_hub() -> dict[str, Any]:
    return {"log_scalars": {}, "runtime_info": {}, "resumed_keys": {}}


def read_checkpoint(filename: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    """A .safetensors model or a .pth checkpoint, as {"state_dict": ..., "meta": ...}."""
    path = Path(filename).expanduser()
    if not path.is_file():
        raise ModelError(f"{path}: no such file; give a model.safetensors or a .pth checkpoint")
    if path.suffix.lower() == ".safetensors":
        return read_model_file(path).as_checkpoint()
    try:
        # One class for each name, because torch keeps one name for each object.
        stand_ins = [(type("Inert", (_Inert,), {}), name) for name in _HISTORY_NAMES]
        with torch.serialization.safe_globals(list(stand_ins)):
            content = torch.load(path, map_location, weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, OSError) as error:
        raise ModelError(
            f"{path}: it is damaged, or holds more than weights and could run code if loaded; "
            "use a .safetensors file, or a checkpoint of tensors alone"
        ) from error
    if not isinstance(content, dict):
        raise ModelError(f"{path}: it holds no weights; give a model or a checkpoint")
    checkpoint = content if "state_dict" in content else {"state_dict": OrderedDict(content)}
    meta = checkpoint.setdefault("meta", {})
    if meta.get("format_version", 0) > CHECKPOINT_VERSION:
        raise ModelError(f"{path}: it was written by a newer skyspot; upgrade skyspot")
    meta.pop("config", None)  # the runner would execute it on resuming
    checkpoint["message_hub"] = empty_message_hub()
    return checkpoint


def use_safe_loader() -> None:
    CheckpointLoader.register_scheme("", read_checkpoint, force=True)


@CheckpointLoader.register_scheme("hf://")
def read_from_hub(filename: str, map_location: Any = None) -> dict[str, Any]:
    """`hf://owner/name` is that Hugging Face model's model.safetensors, cached after first use."""
    repository = filename.removeprefix("hf://")
    try:
        return {"state_dict": load_file(hf_hub_download(repository, "model.safetensors"))}
    except Exception as error:  # the hub's client has changed HTTP libraries, and their errors
        raise ModelError(
            f"{filename}: cannot download the start weights ({type(error).__name__}); connect to "
            "huggingface.co once, or start from random weights with --cfg-options "
            "model.backbone.init_cfg=None model.backbone.frozen_stages=-1 "
            "model.backbone.norm_eval=False"
        ) from error
