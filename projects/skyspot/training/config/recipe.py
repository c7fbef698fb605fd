"""The `data` and `recipe` sections of a skyspot config."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Self

from skyspot.core.detections import MAX_DETECTIONS
from skyspot.core.errors import ConfigError, suggest
from skyspot.core.spec import Scaling

FROM_DATA = "from_data"


@dataclass(frozen=True)
class _Section:
    @classmethod
    def of(cls, config: dict[str, Any]) -> Self:
        name = cls.__name__.lower()
        section = config.get(name) or {}
        known = [entry.name for entry in fields(cls)]
        for key in section:
            if key not in known:
                raise ConfigError(f"unknown key '{name}.{key}'; {suggest(key, known)}")
        return cls(**section)


@dataclass(frozen=True)
class Data(_Section):
    root: str | None = None  # relative to the current folder, as --data is
    train: str = "train"
    val: str | None = "val"  # None for pre-training, which needs no labels
    test: str | None = None  # what tools/test.py scores; by default, `val`
    classes: tuple[str, ...] | None = None  # by default, the training split's


@dataclass(frozen=True)
class Recipe(_Section):
    samples: dict[str, Any] = field(default_factory=lambda: {"type": "CropSamples"})
    input_size: int | None = None  # the long side of a frame; takes the place of `input_scale`
    input_scale: float | str = 1.0  # a factor on native pixels, or "from_data"
    batch_size: int = 16  # for each rank
    epochs: int | None = None
    steps: int | None = None  # takes the place of `epochs`
    schedule: dict[str, Any] = field(default_factory=dict)  # ScheduleHook's arguments
    warmup_epochs: float = 0  # lengthens the schedule's warmup_steps
    nominal_batch: int | None = None  # sum gradients until about this many images are seen
    ema: dict[str, Any] | None = None  # RampedEMAHook's arguments
    mining: dict[str, Any] = field(default_factory=dict)  # MistakeMiningHook's arguments
    validations: int = 1  # spread over the run; a run with a time budget validates once
    workers: int | None = None  # loader processes; by default none on CPU, up to 16 with a GPU
    compile: bool = False  # the backbone and neck, by torch.compile, which needs a C++ compiler
    max_detections: int = MAX_DETECTIONS

    def __post_init__(self) -> None:
        counts = ("input_size", "batch_size", "epochs", "steps", "nominal_batch", "validations")
        for name in (*counts, "max_detections"):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int) or value < 1):
                raise ConfigError(f"recipe.{name} is {value!r}; give a whole number from 1 up")

        scale = self.input_scale
        if scale != FROM_DATA and not (isinstance(scale, int | float) and 0 < scale <= 8):
            raise ConfigError(f"recipe.input_scale is {scale!r}; give a factor above 0 and up to 8")

    @property
    def scaling(self) -> Scaling | None:
        """None if it is to come from the data."""
        if self.input_size:
            return self.input_size, self.input_size
        return None if isinstance(self.input_scale, str) else self.input_scale

    def steps_per_epoch(self, images: int, ranks: int) -> int:
        return math.ceil(images / (self.batch_size * ranks))

    def total_steps(self, images: int, ranks: int) -> int:
        if not (self.steps or self.epochs):
            raise ConfigError("the recipe has no length; set recipe.epochs or recipe.steps")
        return self.steps or (self.epochs or 0) * self.steps_per_epoch(images, ranks)
