"""What the predictor asks of a backend."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

import numpy as np

from skyspot.core.errors import ModelError
from skyspot.core.spec import ModelSpec
from skyspot.core.suppression import Suppression

# A model's input is padded right and below with this grey, to sides that are multiples of this.
PAD_GREY, PAD_MULTIPLE = 114, 32
INPUT_NAME, OUTPUT_NAMES = "pixels", ("xyxy", "scores")


class Backend(ABC):
    name: str  # as the user is told it, with the device
    spec: ModelSpec
    largest_side: int | None = None  # if the model cannot take every size

    @abstractmethod
    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(S, 4) xyxy boxes and (S, K) scores for one padded (H, W, C) uint8 image.

        Several threads may call this at once.
        """

    def for_threads(self, count: int) -> Self:
        """The same model, set up for the throughput of `count` threads and not one's latency."""
        return self

    @property
    def suppression(self) -> Suppression:
        try:
            return Suppression(**self.spec.suppression)
        except TypeError as error:
            raise ModelError(f"the model's description is damaged ({error})") from error


def spec_from(text: str | None, path: Path) -> ModelSpec:
    if text is None:
        raise ModelError(f"{path}: it was not made by skyspot; make one with `skyspot export`")
    return ModelSpec.from_json(text, path)


def unreadable(path: Path, error: Exception | str) -> ModelError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[-1].strip()
    return ModelError(f"{path}: not a readable model ({cause}); copy or export it again")


def usable_cores() -> int:
    """A container or `taskset` may allow fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
