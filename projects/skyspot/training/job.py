"""What training and testing are both asked for."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skyspot.core.errors import ConfigError
from skyspot.training.config.files import find_config, load_config


@dataclass(frozen=True)
class Job:
    config: str | Path  # a file, or the name of a shipped config
    data: str | Path | None = None
    work_dir: str | Path | None = None
    overrides: dict[str, Any] = field(default_factory=dict)  # by dotted key
    launcher: str = "none"

    @property
    def name(self) -> str:
        return Path(self.config).stem

    def load(self) -> dict[str, Any]:
        """The config with its overrides, and the data's path made absolute."""
        config = load_config(find_config(self.config), self.overrides)
        data = config.get("data") or {}
        if root := self.data or data.get("root"):
            config["data"] = data | {"root": str(Path(root).expanduser().resolve())}
        elif "recipe" in config:
            raise ConfigError(f"{self.config} names no dataset; pass --data PATH")
        return config
