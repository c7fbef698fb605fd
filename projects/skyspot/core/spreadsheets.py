"""CSV cells that a spreadsheet shows, and does not run."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def text_cell(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def path_cell(path: object) -> str:
    """Still the file's path."""
    return f"./{path}" if str(path).startswith(_FORMULA_STARTS) else str(path)
