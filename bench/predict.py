"""Times `coppice predict` against XGBoost and scikit-learn, and compares the sizes of the stored models.

Each library predicts with its own model of the same rows and parameters. coppice is timed as a process that
reads the model and the rows and writes CSV; the others are timed from and to arrays in memory.
"""

import argparse
import pickle
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import joblib
import xgboost
from sklearn.ensemble import RandomForestClassifier

import synthetic
from launch import PROGRAM, Json, run_job


def compare(kind: str, params: Json, peer: Any, options: argparse.Namespace, scratch: Path) -> None:
    table = synthetic.dense(options.training_rows + options.rows, options.features)
    train, new = table.split(options.training_rows)
    job = {"data": {"train": train.save(scratch / "train.h5")}, "model": {"type": kind, "params": params}}
    model = scratch / kind / "model.h5"
    run_job(job, output=model.parent)
    rows = new.save(scratch / "new.h5")
    peer.set_params(**params, n_jobs=options.threads).fit(train.x, train.y)

    start = time.perf_counter()
    flags = ["--output", str(scratch / "new.csv"), "--threads", str(options.threads), "--quiet"]
    subprocess.run([str(PROGRAM), "predict", str(model), rows, *flags], check=True)
    middle = time.perf_counter()
    peer.predict_proba(new.x)
    ours, theirs = middle - start, time.perf_counter() - middle

    print(f"\n{kind} {params}: {options.rows:,} rows")
    print(f"  {'coppice':24}{ours:8.2f} s{model.stat().st_size / 1e6:10.1f} MB")
    print(f"  {type(peer).__name__:24}{theirs:8.2f} s{len(pickle.dumps(peer)) / 1e6:10.1f} MB pickled")
    print(f"  time ratio {theirs / ours:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=500_000, help="to predict")
    parser.add_argument("--training-rows", type=int, default=40_000, help="for the models")
    parser.add_argument("--features", type=int, default=28, help="of the table")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(
            "boosting", {"n_estimators": 200, "max_depth": 8}, xgboost.XGBClassifier(), options, Path(scratch)
        )
        compare("forest", {"n_estimators": 100}, RandomForestClassifier(), options, Path(scratch))


if __name__ == "__main__":
    main()
