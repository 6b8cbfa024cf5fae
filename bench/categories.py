"""Races boosting on categorical features against XGBoost, on the same cores, and compares their test losses.

coppice is timed as a process that reads Parquet and writes its results; XGBoost from a DataFrame in memory.
"""

import argparse
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import xgboost
from sklearn.metrics import log_loss

from launch import run_job

CATEGORY_COUNTS = [3, 8, 20, 50, 120, 250] * 2
NUMERIC_FEATURES = 8


def make_table(rows: int) -> pd.DataFrame:
    """Some categories are far more common than others. Each has a random effect, alone and on a number."""
    rng = np.random.default_rng(1)
    numbers = rng.standard_normal((NUMERIC_FEATURES, rows), dtype=np.float32)
    table = pd.DataFrame({f"x{i}": column for i, column in enumerate(numbers)})
    score = rng.normal(0, 1, rows)
    for i, count in enumerate(CATEGORY_COUNTS):
        codes = (count * rng.random(rows) ** 2).astype(int)
        level, slope = rng.normal(0, 0.5, (2, count))
        score += level[codes] + slope[codes] * numbers[i % NUMERIC_FEATURES]
        table[f"c{i}"] = pd.Categorical.from_codes(codes, pd.Index([f"v{code}" for code in range(count)]))
    return table.assign(y=(score > np.median(score)).astype(int))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=1_000_000, help="to train on; a fifth as many are tested")
    parser.add_argument("--trees", type=int, default=100, help="of depth 6")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant")
    options = parser.parse_args()
    table = make_table(options.rows * 6 // 5)
    train, test = table[: options.rows], table[options.rows :]
    params = {"n_estimators": options.trees, "max_depth": 6, "learning_rate": 0.1}

    with tempfile.TemporaryDirectory() as scratch:
        data = {name: str(Path(scratch, f"{name}.parquet")) for name in ("train", "test")}
        train.to_parquet(data["train"], index=False)
        test.to_parquet(data["test"], index=False)
        ours = run_job({"data": data, "model": {"params": params}}, threads=options.threads)

    peer = xgboost.XGBClassifier(**params, enable_categorical=True, n_jobs=options.threads)
    start = time.perf_counter()
    probabilities = peer.fit(train.drop(columns="y"), train.y).predict_proba(test.drop(columns="y"))
    theirs = time.perf_counter() - start

    print(f"coppice {ours.seconds:8.2f} s  log loss {-ours.summary['test_scores']['neg_log_loss']:.4f}")
    print(f"XGBoost {theirs:8.2f} s  log loss {log_loss(test.y, probabilities):.4f}")
    print(f"time ratio {theirs / ours.seconds:.2f}")


if __name__ == "__main__":
    main()
