"""Looking at some of many."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most`, evenly spaced from the first on."""
    return list(items[:: -(-len(items) // most) or 1])
