"""An endless, seeded stream of draws that can start anywhere at no cost."""

import itertools
from collections.abc import Iterator, Sized
from typing import NamedTuple

import numpy as np
from mmdet.registry import DATA_SAMPLERS
from mmengine.dist import get_dist_info, sync_random_seed
from mmengine.logging import MessageHub
from torch.utils.data import Sampler

from skyspot.training.clock import CLOCK_KEY


class Draw(NamedTuple):
    """All that decides a training sample, whichever worker makes it."""

    image: int
    seed: tuple[int, ...]
    progress: float  # the share of the schedule that is done


@DATA_SAMPLERS.register_module()
class DrawSampler(Sampler[Draw]):
    """Each image comes once an epoch. Ranks take turns along the one stream."""

    def __init__(self, dataset: Sized, batch_size: int, seed: int | None = None) -> None:
        self.images, self.batch_size = len(dataset), batch_size
        self.seed = sync_random_seed() if seed is None else seed
        self.rank, self.ranks = get_dist_info()
        self.start = 0

    def skip(self, draws: int) -> None:
        """MMEngine's loop calls this on resuming."""
        self.start += draws

    def __len__(self) -> int:
        return self.images

    def __iter__(self) -> Iterator[Draw]:
        clock = MessageHub.get_current_instance().get_info(CLOCK_KEY)
        shuffled_for = None
        for count in itertools.count(self.start):
            number = count * self.ranks + self.rank
            epoch, position = divmod(number, self.images)
            if epoch != shuffled_for:
                order = np.random.default_rng([self.seed, 0, epoch]).permutation(self.images)
                shuffled_for = epoch
            progress = clock.progress(count // self.batch_size) if clock else 0.0
            yield Draw(int(order[position]), (self.seed, 1, number), progress)
