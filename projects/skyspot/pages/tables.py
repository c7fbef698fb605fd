"""One table as Markdown, CSV and LaTeX. In each, a name stays text."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skyspot.core.spreadsheets import text_cell

Cell = str | float | None
_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[*"},  # after a line break they would be its options
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def as_markdown(self) -> str:
        cells = self._cells(lambda text: re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", text))
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        return "\n".join([f"## {self.title}", "", *lines, ""])

    def as_latex(self) -> str:
        def escaped(text: str) -> str:
            return text.translate(str.maketrans(_LATEX))

        head, *body = (" & ".join(row) + r" \\" for row in self._cells(escaped))
        return "\n".join(
            [
                rf"\begin{{table}}\centering\caption{{{escaped(self.title)}}}",
                rf"\begin{{tabular}}{{l{'r' * (len(self.headings) - 1)}}}",
                *(r"\hline", head, r"\hline", *body, r"\hline"),
                "\\end{tabular}\n\\end{table}\n",
            ]
        )

    def as_csv(self) -> str:
        csv.writer(file := io.StringIO()).writerows(
            [text_cell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (self.headings, *self.rows)
        )
        return file.getvalue()

    def _cells(self, escaped: Callable[[str], str]) -> list[list[str]]:
        def shown(cell: Cell) -> str:
            return "-" if cell is None else escaped(" ".join(str(cell).split()))

        return [[*map(shown, row)] for row in (self.headings, *self.rows)]
