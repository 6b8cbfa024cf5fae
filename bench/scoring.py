"""Times exact AUC and average precision against three boosted trees on the same rows."""

import argparse
import csv
import tempfile
from pathlib import Path

import synthetic
from launch import run_job

FEW_TREES, MANY_TREES = 3, 12


def seconds_for_three_trees(rows: str, ranks: int, threads: int | None) -> float:
    """From the difference of two fits, so that what a fit does once is left out."""
    few, many = (
        run_job(
            {"data": {"train": rows}, "model": {"params": {"n_estimators": trees}}},
            ranks=ranks,
            threads=threads,
        ).summary["seconds"]["refit"]
        for trees in (FEW_TREES, MANY_TREES)
    )
    return float(3 * (many - few) / (MANY_TREES - FEW_TREES))


def seconds_to_score(scorer: str, train: str, rows: str, ranks: int, threads: int | None) -> float:
    """The model has so many leaves that few rows are tied."""
    job = {
        "data": {"train": train, "validation": rows},
        "model": {"params": {"n_estimators": 30}},
        "search": {"cv": "validation", "scoring": scorer, "refit": False},
    }
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out")
        run_job(job, ranks=ranks, threads=threads, output=output)
        with (output / "cv_results.csv").open(newline="") as results:
            return float(next(csv.DictReader(results))["mean_score_time"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=10_000_000, help="that are scored, and grown on")
    parser.add_argument("--features", type=int, default=28, help="of the table")
    parser.add_argument("--ranks", type=int, default=1, help="of each job")
    parser.add_argument("--threads", type=int, help="of each rank")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        table = synthetic.dense(options.rows, options.features)
        rows = table.save(Path(scratch, "rows.h5"))
        train = table.split(options.rows // 50)[0].save(Path(scratch, "train.h5"))
        del table
        trees = seconds_for_three_trees(rows, options.ranks, options.threads)
        print(f"{options.rows:,} rows x {options.features}")
        print(f"{'':24}{'seconds':>10}{'of three trees':>16}")
        print(f"{'three trees of depth 6':24}{trees:10.3f}")
        for scorer in ("roc_auc", "average_precision"):
            seconds = seconds_to_score(scorer, train, rows, options.ranks, options.threads)
            print(f"{scorer:24}{seconds:10.3f}{seconds / trees:16.2f}")


if __name__ == "__main__":
    main()
