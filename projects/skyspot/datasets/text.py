"""Reading users' text files, with errors that name the file."""

import json
from pathlib import Path
from typing import Any

import yaml

from skyspot.core.errors import DatasetError


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise DatasetError(f"{path}: not UTF-8 text; save it again as UTF-8") from error
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise DatasetError(f"{path}: no such file; check the path") from error
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{path}: not valid JSON ({error}); export it again") from error


def read_yaml(path: Path) -> Any:
    """Every scalar stays text, so that a class named `no` or `007` keeps its name."""
    try:
        return yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DatasetError(f"{path}: not valid YAML; correct it.\n{error}") from error
