"""Models how well jobs use many cores, by replaying their measured pieces of work on virtual ones.

Efficiency is the training time on one core, over that on n cores times n. This is a model: replay.cpp says
what it leaves out. With --real, the same jobs run on this machine's cores, to check it.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import grids
import synthetic
from launch import PROGRAM, Json, run_job, scaled


def one_fit(trees: float, scratch: Path) -> Json:
    return {
        "data": {"train": synthetic.dense(10_000_000, 28).save(scratch / "train.h5")},
        "model": {"params": {"n_estimators": scaled(100, trees), "max_depth": 6, "learning_rate": 0.1}},
    }


def tuning(trees: float, scratch: Path) -> Json:
    return {
        "data": {"train": synthetic.dense(20_000, 28).save(scratch / "train.h5")},
        "search": {"strategy": "auto", "n_iter": scaled(13, trees)},
    }


JOBS: dict[str, Callable[[float, Path], Json]] = {
    "fit": one_fit,
    "boosting-grid": lambda *how: grids.boosting_job(synthetic.fingerprints(40_000, 2048), *how),
    "dense-grid": lambda *how: grids.dense_job(synthetic.dense(400_000, 28), *how),
    "forest-grid": lambda *how: grids.forest_job(synthetic.dense(100_000, 28), *how),
    "auto": tuning,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--cores", type=int, nargs="+", default=[16, 64, 128])
    parser.add_argument("--trees", type=float, default=1.0, metavar="FACTOR", help="scales trees and trials")
    parser.add_argument("--real", action="store_true")
    options = parser.parse_args()
    program = PROGRAM if options.real else PROGRAM.parent / "bench" / "coppice-replay"

    def seconds(job: Json, cores: int) -> float:
        os.environ["REPLAY_CORES"] = str(cores)
        return run_job(job, threads=cores, program=program).training_seconds

    print(f"{'job':16}{'1 core':>10}" + "".join(f"{f'{cores} cores':>12}" for cores in options.cores))
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            job = JOBS[name](options.trees, Path(scratch))
            alone = seconds(job, 1)
            shares = "".join(f"{alone / seconds(job, cores) / cores:12.0%}" for cores in options.cores)
            print(f"{name:16}{alone:8.1f} s{shares}", flush=True)


if __name__ == "__main__":
    main()
