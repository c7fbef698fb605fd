"""A progress bar with the time left."""

import sys

from tqdm import tqdm

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left{postfix}"


def progress_bar(
    title: str, total: float, initial: float = 0, leave: bool = True, shown: bool = True
) -> tqdm:
    interval_s = 0.5 if sys.stderr.isatty() else 30  # a log file keeps every refresh
    return tqdm(
        desc=title,
        total=total,
        initial=initial,
        leave=leave,
        bar_format=_LAYOUT,
        delay=0 if leave else interval_s,
        mininterval=interval_s,
        maxinterval=2 * interval_s,
        miniters=0,
        smoothing=0.05,
        disable=not shown,
    )
