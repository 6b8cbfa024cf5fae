"""Measures a rank's peak resident memory, and exits 1 if it is over budget or grows with a search.

A dense CPU fit may use 1 byte per value, 64 bytes per row (16 more per class of a multiclass fit), the
histogram pool and 100 MB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import synthetic
from launch import Json, run_job

MB = 1e6
MOST_GROWTH = 1.1  # of the peak, for ten times the candidates


def fit_is_within_budget(rows: int, classes: int, options: argparse.Namespace, scratch: Path) -> bool:
    train = synthetic.dense(rows, options.features, classes).save(scratch / "train.h5")
    model = {
        "task": "binary" if classes == 2 else "multiclass",
        "params": {"n_estimators": 5, "max_depth": 8},
    }
    summary = run_job({"data": {"train": train}, "model": model}, ranks=options.ranks).summary
    pool = summary["histogram_pool_bytes"]
    bytes_per_row = options.features + 64 + (16 * classes if classes > 2 else 0)
    within = True
    for rank, (own_rows, peak) in enumerate(
        zip(summary["rows_per_rank"], summary["peak_memory_bytes"], strict=True)
    ):
        budget = own_rows * bytes_per_row + pool + 100 * MB
        verdict = "" if peak <= budget else "  OVER"
        print(
            f"{rows:12,}{classes:9}{rank:6}{pool / MB:10.0f}{peak / MB:10.0f}{budget / MB:11.0f}{verdict}",
            flush=True,
        )
        within &= peak <= budget
    return within


def search_is_flat(options: argparse.Namespace, scratch: Path) -> bool:
    train = synthetic.dense(options.rows // 5, options.features).save(scratch / "train.h5")
    peaks = []
    for candidates in (options.candidates, 10 * options.candidates):
        job: Json = {
            "data": {"train": train},
            "model": {"params": {"n_estimators": 5}},
            "search": {"grid": {"reg_lambda": list(range(1, candidates + 1))}, "cv": 4},
        }
        peaks.append(max(run_job(job, ranks=options.ranks).summary["peak_memory_bytes"]))
        print(f"{candidates} candidates on 4 folds: peak {peaks[-1] / MB:.0f} MB", flush=True)
    growth: float = peaks[1] / peaks[0]
    print(f"ratio {growth:.2f}; at most {MOST_GROWTH} counts as flat")
    return growth <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="fits use this and 4 times it, searches a fifth"
    )
    parser.add_argument("--features", type=int, default=50, help="of every table")
    parser.add_argument("--classes", type=int, default=5, help="of the multiclass fits")
    parser.add_argument("--candidates", type=int, default=8, help="of the smaller search")
    parser.add_argument("--ranks", type=int, default=1, help="of every job")
    options = parser.parse_args()

    print(f"{'rows':>12}{'classes':>9}{'rank':>6}{'pool MB':>10}{'peak MB':>10}{'budget MB':>11}")
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [
            fit_is_within_budget(rows, classes, options, Path(scratch))
            for classes in (2, options.classes)
            for rows in (options.rows, 4 * options.rows)
        ]
        print()
        verdicts.append(search_is_flat(options, Path(scratch)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
