"""What training and testing are both asked for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skyspot.core.errors import ConfigError
from skyspot.datasets import usual_splits
from skyspot.training.config.files import find_config, load_config
from skyspot.training.config.recipe import Data


@dataclass(frozen=True)
class Job:
    config: str | Path  # a file, or the name of a shipped config
    data: str | Path | None = None
    work_dir: str | Path | None = None
    overrides: dict[str, Any] = field(default_factory=dict)  # by dotted key
    launcher: str = "none"
    recipe: str | None = None  # in place of the config's own: a file, or a shipped one's name

    @property
    def name(self) -> str:
        return Path(self.config).stem

    def load(self) -> dict[str, Any]:
        """The config with its overrides, and the data's path made absolute."""
        config = load_config(find_config(self.config), self.overrides, self.recipe)
        data = config.get("data") or {}
        if root := self.data or data.get("root"):
            config["data"] = data | {"root": str(Path(root).expanduser().resolve())}
        elif "recipe" in config:
            raise ConfigError(f"{self.config} names no dataset; pass --data PATH")
        return config

    def load_with_splits(self) -> dict[str, Any]:
        """As `load`. Where the data has no val split, part of its training split is held out."""
        config = self.load()
        data = Data.of(config)
        if data.root and (data.train, data.val) == (Data.train, Data.val):
            config["data"] |= dict(zip(("train", "val"), usual_splits(data.root), strict=True))
        return config
