"""Measures two teams, memory with many candidates, and the cost of checkpoints and the report."""

import argparse
import sys
import tempfile
from pathlib import Path

import synthetic
from launch import Finished, Json, run_job


def grid_job(train: str, trees: int) -> Json:
    grid = {"max_depth": [3, 5, 7, 9], "learning_rate": [0.05, 0.1, 0.2], "n_estimators": [trees // 2, trees]}
    return {"data": {"train": train}, "search": {"grid": grid, "cv": 4, "scoring": "roc_auc", "refit": False}}


def quickest(runs: tuple[Finished, ...]) -> Finished:
    return min(runs, key=lambda run: run.seconds)


def compare_teams(job: Json, repeats: int) -> None:
    in_teams = job | {"run": {"ranks_per_fit": 1}}
    turns = [(run_job(job, threads=1), run_job(in_teams, ranks=2, threads=1)) for _ in range(repeats)]
    one, two = (quickest(runs) for runs in zip(*turns, strict=True))
    if one.summary["best_score"] != two.summary["best_score"]:
        sys.exit("the teams found another score")
    searching = one.summary["seconds"]["search"] / two.summary["seconds"]["search"]
    print(f"one rank {one.seconds:.2f} s, two teams of one {two.seconds:.2f} s")
    print(f"  {one.seconds / two.seconds:.2f} times as fast, and {searching:.2f} in the search alone")


def compare_memory(train: str, candidates: int) -> None:
    def peak(count: int) -> float:
        search = {"strategy": "random", "n_iter": count, "grid": {"gamma": {"uniform": [0, 1]}}, "cv": 2}
        params = {"n_estimators": 3, "max_depth": 3}
        job = {"data": {"train": train}, "model": {"params": params}, "search": search}
        return float(run_job(job, threads=1).summary["peak_memory_bytes"][0]) / 2**20

    few, many = peak(100), peak(candidates)
    print(f"peak MiB: {few:.1f} for 100 candidates, {many:.1f} for {candidates:,}; {many / few:.2f} times")


def show_overheads(name: str, job: Json, every: str) -> None:
    seconds = run_job(job | {"run": {"checkpoint_every": every}}).summary["seconds"]
    total = seconds["total"]
    shares = ", ".join(f"{part} {seconds[part] / total:.2%}" for part in ("checkpoint", "report", "explain"))
    print(f"{name}, {total:.1f} s, saved every {every}: {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=100_000, help="of the table, which has 28 features")
    parser.add_argument("--trees", type=int, default=100, help="the largest n_estimators")
    parser.add_argument(
        "--candidates", type=int, default=10_000, help="of the search whose memory is measured"
    )
    parser.add_argument("--every", default="1s", help="run.checkpoint_every")
    parser.add_argument(
        "--repeats", type=int, default=3, help="one rank and the teams take turns, and the best counts; or 0"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        train = synthetic.dense(options.rows, 28).save(Path(scratch, "train.h5"))
        small = synthetic.dense(min(options.rows, 5000), 28).save(Path(scratch, "small.h5"))
        if options.repeats > 0:
            compare_teams(grid_job(train, options.trees), options.repeats)
        compare_memory(small, options.candidates)
        whole = grid_job(train, options.trees)
        whole["data"]["test_size"], whole["search"]["refit"] = 0.2, True
        show_overheads("a grid with its refit", whole, options.every)
        forest = {"type": "forest", "params": {"n_estimators": options.trees}}
        alone: Json = {"data": {"train": train}, "model": forest}
        show_overheads("one deep forest", alone, options.every)


if __name__ == "__main__":
    main()
