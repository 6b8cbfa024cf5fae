"""Turns the runs of scaling.sbatch into scaling.csv and scaling.svg. It needs only Python itself."""

import argparse
import csv
import json
import math
import sys
from pathlib import Path
from typing import List, NamedTuple  # noqa: UP035 (login nodes often have Python 3.6)

WIDTH, HEIGHT, MARGIN = 420, 320, 55


class Run(NamedTuple):
    scaling: str
    ranks: int
    device: str
    rows: int
    total_seconds: float
    training_seconds: float
    communication_seconds: float
    speedup: float  # rows trained a second, against one rank
    efficiency: float


Runs = List[Run]  # noqa: UP006


def read_runs(folder: Path, scaling: str) -> Runs:
    summaries = [json.loads(path.read_text()) for path in folder.glob(f"{scaling}-*/summary.json")]
    summaries.sort(key=lambda summary: summary["ranks"])
    if not summaries:
        sys.exit(f"{folder} holds no {scaling}-*/summary.json")
    if scaling == "strong" and len({summary["model_digest"] for summary in summaries}) > 1:
        sys.exit("the same rows gave different models on different numbers of ranks; please report this")
    runs: Runs = []
    for summary in summaries:
        ranks, rows, seconds = summary["ranks"], summary["rows"]["train"], summary["seconds"]
        training = seconds["search"] + seconds["refit"]
        speedup = (rows / training) / (runs[0].rows / runs[0].training_seconds) if runs else 1.0
        times = (seconds["total"], training, seconds["communication"])
        runs.append(Run(scaling, ranks, summary["device"], rows, *times, speedup, speedup / ranks))
    return runs


def panel(runs: Runs, left: int, title: str) -> str:
    """Speedup against ranks, both on logarithmic axes, with the ideal as a dashed diagonal."""
    low = min(0.0, *(math.log2(run.speedup) for run in runs))
    high = max(1.0, *(math.log2(max(run.speedup, run.ranks)) for run in runs))

    def x(ranks: float) -> float:
        return left + MARGIN + (WIDTH - 2 * MARGIN) * math.log2(ranks) / high

    def y(speedup: float) -> float:
        return HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * (math.log2(speedup) - low) / (high - low)

    def text(across: float, down: float, words: object, anchor: str = "middle") -> str:
        return f'<text x="{across:.1f}" y="{down:.1f}" text-anchor="{anchor}">{words}</text>'

    ideal = " ".join(f"{x(run.ranks):.1f},{y(run.ranks):.1f}" for run in runs)
    measured = " ".join(f"{x(run.ranks):.1f},{y(run.speedup):.1f}" for run in runs)
    axes = f"M{x(1)},{MARGIN} V{HEIGHT - MARGIN} H{left + WIDTH - MARGIN}"
    shapes = [
        text(left + WIDTH / 2, 22, title),
        text(left + WIDTH / 2, HEIGHT - 12, f"ranks ({runs[0].device}); dashed: ideal; %: efficiency"),
        f'<path d="{axes}" fill="none" stroke="black"/>',
        f'<polyline points="{ideal}" fill="none" stroke="gray" stroke-dasharray="4"/>',
        f'<polyline points="{measured}" fill="none" stroke="steelblue" stroke-width="2"/>',
    ]
    for run in runs:
        shapes += [
            text(x(run.ranks), HEIGHT - MARGIN + 18, run.ranks),
            text(x(1) - 8, y(run.ranks) + 4, f"{run.ranks}x", "end"),
            f'<circle cx="{x(run.ranks):.1f}" cy="{y(run.speedup):.1f}" r="3" fill="steelblue"/>',
            text(x(run.ranks) + 6, y(run.speedup) - 6, f"{run.efficiency:.0%}", "start"),
        ]
    return "\n".join(shapes)


def plot(strong: Runs, weak: Runs) -> str:
    panels = [
        panel(strong, 0, f"Strong scaling: speedup on {strong[0].rows:,} rows"),
        panel(weak, WIDTH, f"Weak scaling: throughput on {weak[0].rows:,} rows a rank"),
    ]
    size = f'width="{2 * WIDTH}" height="{HEIGHT}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *panels, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="the folder that holds strong-N and weak-N")
    parser.add_argument("--output", type=Path, default=Path(), help="a folder")
    options = parser.parse_args()

    strong, weak = read_runs(options.runs, "strong"), read_runs(options.runs, "weak")
    rows = [list(Run._fields)]
    rows += [
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in run] for run in strong + weak
    ]
    with (options.output / "scaling.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    (options.output / "scaling.svg").write_text(plot(strong, weak))
    for row in rows:
        print(
            "  ".join(cell.rjust(max(len(Run._fields[i]), 11 if i == 3 else 0)) for i, cell in enumerate(row))
        )


if __name__ == "__main__":
    main()
