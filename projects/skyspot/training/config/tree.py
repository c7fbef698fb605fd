"""Walking a nested config."""

from collections.abc import Iterator
from typing import Any


def nodes(config: Any) -> Iterator[dict[str, Any]]:
    """Every dict within `config`, outermost first."""
    if isinstance(config, dict):
        yield config
        config = list(config.values())
    if isinstance(config, list | tuple):
        for item in config:
            yield from nodes(item)
