"""Writing files so that an interruption never leaves half of one."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{path.name}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """As `replacing`, for a folder that does not exist yet or is empty."""
    path = path.resolve()
    scratch = next(
        p for p in numbered_paths(path.with_name(f"{path.name}.partial")) if not p.exists()
    )
    scratch.mkdir(parents=True)
    try:
        yield scratch
        path.mkdir(exist_ok=True)
        for item in scratch.iterdir():
            shutil.move(item, path)
    finally:
        shutil.rmtree(scratch)


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text)


def write_json(path: Path, content: object, indent: int | None = None) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def write_json_lists(path: Path, head: Mapping[str, object], **lists: Iterable[object]) -> None:
    """An object of `head`'s entries and of `lists`, which are never all in memory."""
    with writing(path) as file:
        file.write(json.dumps(head).removesuffix("}"))
        for key, items in lists.items():
            file.write(f', "{key}": [')
            for number, item in enumerate(items):
                file.write(f"{',' * (number > 0)}\n{json.dumps(item, allow_nan=False)}")
            file.write("\n]")
        file.write("}\n")


def numbered_paths(path: Path) -> Iterator[Path]:
    """`path`, `path-2`, `path-3` and so on, to find a name that overwrites nothing."""
    yield path
    number = 2
    while True:
        yield path.with_name(f"{path.name}-{number}")
        number += 1
