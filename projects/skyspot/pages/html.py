"""Filling a template. Whatever is put in is escaped, so users' names stay text."""

import base64
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from skyspot.core.files import writing


def write_page(path: Path, template: str, **values: Any) -> None:
    with writing(path) as file:
        file.writelines(_templates().get_template(template).generate(**values))


def data_url(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # XML has no way to write a control character.
    templates.filters["printable"] = lambda value: re.sub("[\0-\x1f\ufffe\uffff]", " ", str(value))
    return templates
