"""Reading weights without running code.

MMEngine's loader falls back to plain pickle, and its safe list has `getattr`, so with it a
stranger's checkpoint can run anything. Our commands put this loader in its place.
"""

import hashlib
import warnings
from collections import OrderedDict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from mmengine.runner import CheckpointLoader
from mmengine.runner import checkpoint as stock_loaders

from skyspot.core.errors import ModelError
from skyspot.core.files import replacing
from skyspot.models.yolo_ir.timm_weights import from_timm
from skyspot.training.model_file import read_model_file

CHECKPOINT_VERSION = 2
LAST_CHECKPOINT = "last.pth"
HUB = "hf://"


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
    """A .safetensors model or a .pth checkpoint, as {"state_dict": ..., "meta": ...}.

    `hf://owner/name` is that Hugging Face model's model.safetensors, cached after first use.
    """
    from_hub = str(filename).startswith(HUB)
    path = _from_hub(str(filename)) if from_hub else Path(filename).expanduser()
    if not path.is_file():
        raise ModelError(f"{path}: no such file; give a model.safetensors or a .pth checkpoint")
    is_model = path.suffix.lower() == ".safetensors"
    checkpoint = (
        read_model_file(path).as_checkpoint() if is_model else _tensors_in(path, map_location)
    )
    return checkpoint | {"state_dict": from_timm(checkpoint["state_dict"])}


def use_safe_loader() -> None:
    """MMEngine's loaders for addresses and object stores all end in these two functions."""
    CheckpointLoader.register_scheme(["", HUB], read_checkpoint, force=True)
    stock_loaders._safe_torch_load = _tensors_in
    stock_loaders.load_url = _from_address


def _tensors_in(file: Any, map_location: Any = "cpu") -> dict[str, Any]:
    try:
        # One class for each name, because torch keeps one name for each object.
        stand_ins = [(type("Inert", (_Inert,), {}), name) for name in _HISTORY_NAMES]
        with torch.serialization.safe_globals(list(stand_ins)), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the files that it then refuses
            content = torch.load(file, map_location, weights_only=True)
    except Exception as error:  # unpickling damaged bytes can raise nearly anything
        raise ModelError(
            f"{file}: it is damaged, or holds more than weights and could run code if loaded; "
            "use a .safetensors file, or a checkpoint of tensors alone"
        ) from error
    if not isinstance(content, dict):
        raise ModelError(f"{file}: it holds no weights; give a model or a checkpoint")
    checkpoint = content if "state_dict" in content else {"state_dict": OrderedDict(content)}
    meta = checkpoint.setdefault("meta", {})
    if not (isinstance(meta, dict) and isinstance(checkpoint["state_dict"], dict)):
        raise ModelError(f"{file}: it holds no weights; give a model or a checkpoint")
    if meta.get("format_version", 0) > CHECKPOINT_VERSION:
        raise ModelError(f"{file}: it was written by a newer skyspot; upgrade skyspot")
    if meta.get("format_version") == 1:  # it had one thermal scaling, and did not record it
        meta["dataset_meta"]["thermal_percentiles"] = (1.0, 99.0)
    meta.pop("config", None)  # the runner would execute it on resuming
    checkpoint["message_hub"] = empty_message_hub()
    return checkpoint


def _from_address(url: str, map_location: Any = "cpu", **_: object) -> dict[str, Any]:
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:12]}{Path(urlsplit(url).path).suffix}"
    cached = Path(torch.hub.get_dir(), "checkpoints", name)
    if not cached.is_file():
        with replacing(cached) as scratch:
            torch.hub.download_url_to_file(url, str(scratch), progress=False)
    return read_checkpoint(cached, map_location)


def _from_hub(name: str) -> Path:
    try:
        return Path(hf_hub_download(name.removeprefix(HUB), "model.safetensors"))
    except Exception as error:  # the hub's client has changed HTTP libraries, and their errors
        raise ModelError(
            f"{name}: cannot download the start weights ({type(error).__name__}); connect to "
            "huggingface.co once, or do without them: leave out --weights, and for a ResNet pass "
            "--cfg-options model.backbone.init_cfg=None model.backbone.frozen_stages=-1 "
            "model.backbone.norm_eval=False"
        ) from error
