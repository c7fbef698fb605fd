"""Errors that a user can mend. Each message says where, what, and how to mend it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SkyspotError(Exception):
    """Commands print these as one message, without a traceback."""


class DatasetError(SkyspotError):
    """An image, a label file or a results file cannot be used."""


class NoDatasetError(DatasetError):
    """A path has none of the known layouts."""


class ConfigError(SkyspotError):
    """A config or an option cannot be used."""


class ModelError(SkyspotError):
    """A model file or a checkpoint cannot be used."""


class TrainingError(SkyspotError):
    """A run cannot go on."""


@contextmanager
def needing(extra: str, user: str) -> Iterator[None]:
    """Around imports of what the optional `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f'{user} needs {error.name}, which is not installed; run: pip install ".[{extra}]"'
        ) from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: its nearest choice, or else all of them."""
    known = sorted(choices)
    nearest = difflib.get_close_matches(word, known, n=1, cutoff=0.7)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(known)}"
