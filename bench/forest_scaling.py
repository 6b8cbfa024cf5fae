"""Times a deep forest on N ranks of one thread against one rank of N threads, and counts the bytes sent."""

import argparse
import sys
import tempfile
from pathlib import Path

import synthetic
from launch import Finished, run_job


def show(run: Finished) -> None:
    summary = run.summary
    trees, traffic = summary["trees_grown"], summary["communication"]
    print(
        f"{summary['ranks']:6}{summary['threads']:9}{run.seconds:10.2f}"
        f"{traffic['bytes'] / trees / 1e6:18.2f}{traffic['collectives'] / trees:22.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the table")
    parser.add_argument("--features", type=int, default=28, help="of the table")
    parser.add_argument("--depth", type=int, default=20, help="max_depth")
    parser.add_argument("--trees", type=int, default=50, help="n_estimators")
    parser.add_argument("--cores", type=int, default=2, help="N")
    parser.add_argument(
        "--repeats", type=int, default=3, help="the two layouts take turns, and the best time counts"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        job = {
            "data": {
                "train": synthetic.dense(options.rows, options.features).save(Path(scratch, "train.h5"))
            },
            "model": {
                "type": "forest",
                "params": {"max_depth": options.depth, "n_estimators": options.trees},
            },
        }
        turns = [
            (run_job(job, threads=options.cores), run_job(job, ranks=options.cores, threads=1))
            for _ in range(options.repeats)
        ]
    threaded, spread = (min(runs, key=lambda run: run.seconds) for runs in zip(*turns, strict=True))
    if threaded.summary["model_digest"] != spread.summary["model_digest"]:
        sys.exit("the two layouts grew different forests")

    print(f"{options.trees} trees of depth {options.depth} on {options.rows:,} x {options.features}")
    print(f"{'ranks':>6}{'threads':>9}{'seconds':>10}{'MB sent per tree':>18}{'collectives per tree':>22}")
    show(threaded)
    show(spread)
    print(f"time ratio {spread.seconds / threaded.seconds:.2f}")


if __name__ == "__main__":
    main()
