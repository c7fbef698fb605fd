"""Finding a config, reading it, and refusing keys that nothing would read."""

import difflib
import inspect
from importlib.resources import files
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from skyspot.core.errors import ConfigError, suggest
from skyspot.training.config.recipe import Data, Recipe
from skyspot.training.config.tree import nodes

_OUR_KEYS = {"data", "recipe"}
_RUNNER_KEYS = {
    *inspect.signature(Runner).parameters,
    "activation_checkpointing",
    "compile",
    "custom_imports",
    "efficient_conv_bn_eval",
    "find_unused_parameters",
    "model_wrapper_cfg",
    "sync_bn",
    "tta_model",
    "tta_pipeline",
} - {"cfg"}
# A recipe writes these, so a value given beside it would be lost.
_DERIVED_KEYS = {
    "param_scheduler",
    *(f"{stage}_{part}" for stage in ("train", "val", "test") for part in ("cfg", "dataloader")),
    "test_evaluator",
    "val_evaluator",
}
_RECIPE_KEYS = ("recipe", "optim_wrapper", "custom_hooks")
SHIPPED_FOLDER = Path(str(files("skyspot.configs")))


def shipped_configs() -> dict[str, Path]:
    def is_leaf(file: Path) -> bool:
        return not any(part.startswith("_") for part in file.relative_to(SHIPPED_FOLDER).parts)

    return {file.stem: file for file in sorted(SHIPPED_FOLDER.glob("**/*.py")) if is_leaf(file)}


def find_config(name: str | Path, shipped: dict[str, Path] | None = None) -> Path:
    """A file, or the name of a shipped config."""
    if Path(name).is_file():
        return Path(name)
    shipped = shipped or shipped_configs()
    if str(name).removesuffix(".py") in shipped:
        return shipped[str(name).removesuffix(".py")]
    raise ConfigError(
        f"{name}: no such file or shipped config; {suggest(Path(name).stem, shipped)}"
    )


def load_config(
    path: Path, overrides: dict[str, Any] | None = None, recipe: str | None = None
) -> dict[str, Any]:
    config = _read(path)
    if recipe:
        recipes = {file.stem: file for file in SHIPPED_FOLDER.glob("_base_/recipes/*.py")}
        other = _read(find_config(recipe, recipes))
        if "recipe" not in config or "recipe" not in other:
            raise ConfigError(f"--recipe {recipe}: both it and {path} must have a `recipe`")
        for key in _RECIPE_KEYS:
            config[key] = other.get(key, [])
    try:
        known = {*config, *_RUNNER_KEYS, *_OUR_KEYS}
        for key in {dotted.split(".")[0] for dotted in overrides or {}} - known:
            raise ConfigError(f"unknown key '{key}' in --cfg-options; {suggest(key, known)}")
        try:
            config.merge_from_dict(overrides or {})
        except (KeyError, TypeError) as error:
            raise ConfigError(f"cannot apply --cfg-options: {error}") from error
        merged = config.to_dict()
        _check_keys(merged)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error
    return merged


def _read(path: Path) -> Config:
    try:
        return Config.fromfile(str(path))
    except Exception as error:  # a config is a Python program, and can fail in any way
        raise ConfigError(f"{path}: {type(error).__name__}: {error}; correct the config") from error


def _check_keys(config: dict[str, Any]) -> None:
    known = _RUNNER_KEYS | _OUR_KEYS
    for key in config.keys() - known:
        # A plain MMDetection config is full of helper variables, so only a near miss is a fault.
        near_miss = difflib.get_close_matches(key, known, cutoff=0.9)
        if not key.startswith("_") and ("recipe" in config or near_miss):
            raise ConfigError(
                f"unknown key '{key}' (start a helper variable with _); {suggest(key, known)}"
            )
    if "model" not in config:
        raise ConfigError("it has no `model`; add a file from configs/_base_/models to `_base_`")
    if "recipe" in config:
        for key in config.keys() & _DERIVED_KEYS:
            raise ConfigError(f"'{key}' is derived from `recipe`; set the recipe's keys instead")
        Recipe.of(config)
    Data.of(config)
    _check_settings(config["model"])


def _check_settings(model: dict[str, Any]) -> None:
    """A module refuses an unknown argument, but nothing checks a stock train_cfg or test_cfg.

    A misspelt key there lands beside the inherited one that it was meant to replace.
    """
    for settings in nodes([model.get("train_cfg"), model.get("test_cfg")]):
        keys = [] if "type" in settings else list(settings)
        for position, key in enumerate(keys):
            if near := difflib.get_close_matches(key, keys[:position], n=1, cutoff=0.85):
                raise ConfigError(f"unknown key '{key}' in `model`; {suggest(key, near)}")
