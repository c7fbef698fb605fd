"""Draws the README's chart from the first row of the table in docs/benchmarks.md.

python benchmarks/chart.py
"""

from pathlib import Path

from skyspot.pages.charts import COLOURS, Chart

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
    top = next(number for number, line in enumerate(lines) if line.startswith("| Work | YOLO26n"))
    headings, cells = ([cell.strip() for cell in lines[n].split("|")[2:-1]] for n in (top, top + 2))
    chart, maker = Chart("frames a second at 640x512, on two CPU cores", "", (7, 2.8)), ""
    for heading, cell in zip(headings, cells, strict=True):
        named, _, runtime = heading.rpartition(": ")
        maker = named or maker
        colour = COLOURS[0] if maker == "skyspot" else "#9aa5ae"
        bar = chart.axes.barh(f"{maker}, {runtime}", 1000 / float(cell.split()[0]), color=colour)
        chart.axes.bar_label(bar, fmt="%.0f", padding=3)
    chart.axes.invert_yaxis()
    chart.axes.grid(visible=False)
    chart.save(DOCS / "speed.png")


if __name__ == "__main__":
    main()
