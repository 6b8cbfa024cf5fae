"""Shows that data.for_each costs by its rows and sparse prediction by its entries, in CPU time."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from launch import PROGRAM, Json

ROWS_PER_VALUE = 2000
ENTRIES_PER_ROW = 30


def cpu_seconds(*words: str | Path) -> float:
    before = os.times()
    subprocess.run([PROGRAM, *words, "--threads", "1"], check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def train(job: Json, folder: Path) -> float:
    job_file = folder.with_suffix(".yaml")
    job_file.write_text(json.dumps(job))
    return cpu_seconds("run", job_file, "--output", folder, "--device", "cpu")


def predict(model: Path, data: Path) -> float:
    return cpu_seconds("predict", model, data, "--output", f"{model}-{data.stem}.parquet")


def show_for_each(values: int, scratch: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(values * ROWS_PER_VALUE, 8)).astype("float32")
    frame = pd.DataFrame(x).add_prefix("x")
    frame = frame.assign(y=x[:, 0] + rng.normal(size=len(x)), shop=rng.permutation(len(x)) % values)
    data, model = scratch / f"shops-{values}.parquet", scratch / f"shops-{values}"
    frame.to_parquet(data)
    job = {
        "data": {"train": str(data), "for_each": "shop"},
        "model": {"params": {"n_estimators": 20, "max_depth": 4}},
    }
    print(f"for_each, {values:,} values: run {train(job, model):.2f} s, predict {predict(model, data):.2f} s")


def save_sparse(path: Path, rows: int, width: int) -> Path:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for row in range(rows):
            indices = np.unique(rng.integers(1, width, ENTRIES_PER_ROW))
            file.write(f"{row % 2} " + " ".join(f"{index}:1" for index in indices) + "\n")
    return path


def show_sparse(width: int, rows: int, scratch: Path) -> None:
    model = scratch / f"sparse-{width}"
    data = {"train": str(save_sparse(scratch / f"train-{width}.svm", 10_000, width))}
    train({"data": data, "model": {"params": {"n_estimators": 50, "min_child_weight": 0}}}, model)
    few, many = (
        predict(model, save_sparse(scratch / f"new-{count}.svm", count, width)) for count in (1, rows)
    )
    print(f"sparse, {width:,} features: predict 1 row {few:.2f} s, {rows:,} rows {many:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, nargs="*", default=[30, 300], help="of data.for_each")
    parser.add_argument("--widths", type=int, nargs="*", default=[1000, 100_000], help="of sparse rows")
    parser.add_argument("--rows", type=int, default=100_000, help="sparse ones to predict")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for values in options.values:
            show_for_each(values, Path(scratch))
        for width in options.widths:
            show_sparse(width, options.rows, Path(scratch))


if __name__ == "__main__":
    main()
