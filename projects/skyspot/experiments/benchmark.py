"""Training every row of a plan, and writing what comes out."""

from pathlib import Path

from skyspot.core.errors import SkyspotError
from skyspot.core.files import write_text
from skyspot.datasets.records import Split
from skyspot.evaluation.bootstrap import units_of
from skyspot.evaluation.results_file import PREDICTIONS_FILE, read_results
from skyspot.experiments import plots, tables
from skyspot.experiments.cost import cost_of
from skyspot.experiments.plan import Plan
from skyspot.experiments.rows import Row
from skyspot.experiments.runs import Run
from skyspot.training.model_file import MODEL_FILE


def benchmark(
    plan: Plan, split: Split, out: Path, protocol: str = "coco", category_offset: int | None = None
) -> tuple[str, list[str]]:
    """The tables as Markdown, and why any run failed. A failure costs only its own run."""
    runs = {
        name: [Run(name, job, seed, plan.minutes, out) for seed in dict.fromkeys(plan.seeds)]
        for name, job in plan.jobs.items()
    }
    others = [
        Row(name, [read_results(file, split, category_offset)], split, protocol)
        for name, file in plan.predictions.items()
    ]
    failures = []
    for of_seed in zip(*runs.values(), strict=True):  # a whole table comes before a second seed
        for run in of_seed:
            try:
                run.finish()
            except SkyspotError as error:
                failures.append(f"{run.folder}: {error}")

    done = {name: kept for name in runs if (kept := [run for run in runs[name] if run.is_done])}
    rows = [
        Row(
            name,
            (read_results(run.folder / PREDICTIONS_FILE, split, 0) for run in seeds),
            split,
            protocol,
            cost_of(seeds[0].folder / MODEL_FILE, split),
        )
        for name, seeds in done.items()
    ]
    plots.save_curves({name: seeds[0] for name, seeds in done.items()}, out)
    return _write_tables(rows + others, split, out) if rows + others else "", failures


def _write_tables(rows: list[Row], split: Split, out: Path) -> str:
    made = {
        "results": tables.main_table(rows),
        "differences": tables.differences(rows),
        "classes": tables.by_class(rows),
        "density": tables.by_density(rows),
    }
    scores, units = rows[0].scores[0], units_of(split)[0]
    notes = [
        f"Protocol: {scores.protocol}; {scores.split} split, {scores.images} images.",
        "P, R, F1 and counts are at each run's best threshold. Figures are means over the seeds.",
        f"Intervals resample {units} and seeds; with one seed they leave out the luck of training.",
        *{f"GFLOPs are at 640x640, and frames/s for {r.cost.backend}." for r in rows if r.cost},
    ]
    markdown = "\n".join([*(table.as_markdown() for table in made.values()), *notes, ""])
    write_text(out / "results.md", markdown)
    write_text(out / "results.tex", "\n".join(table.as_latex() for table in made.values()))
    for name, table in made.items():
        write_text(out / f"{name}.csv", table.as_csv())
    plots.save_accuracy_against_speed(rows, out)
    return markdown
