"""The rows of a benchmark."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skyspot.core.errors import ConfigError
from skyspot.datasets import read_split
from skyspot.datasets.records import Split
from skyspot.training.config.files import shipped_configs
from skyspot.training.config.recipe import Data
from skyspot.training.job import Job


@dataclass(frozen=True)
class Plan:
    jobs: dict[str, Job]  # each of these is by the name of its row
    predictions: dict[str, Path]
    seeds: Sequence[int] = (0,)
    minutes: float | None = None

    def scored_split(self, data: str | None) -> Split:
        """Reads every config, so that a fault in the last is found before the first is trained."""
        chosen = {name: Data.of(job.load_with_splits()) for name, job in self.jobs.items()}
        sources = {(section.root or "", section.val or "") for section in chosen.values()}
        if len(sources) > 1 or not all(map(all, sources)):
            raise ConfigError(
                f"the configs must be scored on one split of one dataset, not {sorted(sources)}; "
                "pass --data PATH and --cfg-options data.val=SPLIT"
            )
        if not sources and not (data and self.predictions):
            raise ConfigError("give some configs, or --data with --predictions")
        return read_split(*sources.pop()) if sources else read_split(str(data))


def jobs_for(
    configs: Sequence[str], common: Job, sweep: Sequence[dict[str, Any]] = ()
) -> dict[str, Job]:
    """`common` for each config, or each shipped name that a pattern matches, and sweep value."""
    jobs: dict[str, Job] = {}
    for pattern in configs:
        for config in sorted(fnmatch.filter(shipped_configs(), pattern)) or [pattern]:
            for change in sweep or [{}]:
                job = replace(common, config=config, overrides=common.overrides | change)
                values = (f"{key.split('.')[-1]}={value}" for key, value in change.items())
                name = " ".join([job.name, *values])
                if jobs.setdefault(name, job) != job:
                    raise ConfigError(f"two configs are named {name}; rename one of them")
    return jobs
