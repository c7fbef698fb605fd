"""Something wrong in a dataset, and where it stands."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skyspot.core.errors import DatasetError

# What parsing one entry of a JSON or XML file can raise.
ENTRY_ERRORS = (AttributeError, KeyError, OverflowError, TypeError, ValueError)
_SHOWN = 10


class Problem(NamedTuple):
    file: Path
    line: int | None  # in a COCO file, which is often one line, the annotation's position
    message: str
    broken: bool = True  # it stops a run; otherwise it is only doubtful

    @classmethod
    def of(cls, file: Path, error: DatasetError) -> "Problem":
        return cls(file, None, str(error).removeprefix(f"{file}: "))

    def __str__(self) -> str:
        is_json = self.file.suffix.lower() == ".json"
        place = f": annotation {self.line}" if is_json else f":{self.line}"
        return f"{self.file}{place if self.line else ''}: {self.message}"


def refuse(problems: Sequence[Problem]) -> None:
    if problems:
        rest = len(problems) - _SHOWN
        more = [f"and {rest} more, which `skyspot check` lists"] if rest > 0 else []
        raise DatasetError("\n".join([*map(str, problems[:_SHOWN]), *more]))


def cause_of(error: Exception) -> str:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return f"{cause}; correct it or export the file again"
