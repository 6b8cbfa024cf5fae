"""The Python package against the program, and against scikit-learn's search round XGBoost.

Usage: python bench/from_python.py [TABLE.h5 ...]
Each table has the dataset X, and a label: y, or else the first other one. The package must be installed.
"""

import argparse
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xgboost
from sklearn import datasets, model_selection
from sklearn.compose import make_column_transformer
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import coppice
from launch import run_job

GRID: dict[str, list[Any]] = {"n_estimators": [50, 100, 200], "max_depth": [3, 6]}
FOLDS = 3


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(name: str, estimator: Any, grid: dict[str, Any], X: Any, y: Any, scoring: Any) -> None:
    """scikit-learn runs a fit on each core, which is its fastest way."""
    peer = model_selection.GridSearchCV(estimator, grid, cv=FOLDS, scoring=scoring, n_jobs=-1)
    ours = coppice.GridSearchCV(estimator, grid, cv=FOLDS, scoring=scoring)
    theirs, own = (seconds_of(partial(search.fit, X, y)) for search in (peer, ours))
    scores = f"scores {peer.best_score_:.4f} and {ours.best_score_:.4f}"
    print(f"{name:28} {theirs:7.2f} s {own:7.2f} s {theirs / own:5.1f}x   {scores}", flush=True)


def race_table(path: Path, most_rows: int) -> None:
    with h5py.File(path) as file:
        label = "y" if "y" in file else next(name for name in file if name != "X")
        X, y = file["X"][:most_rows], file[label][:most_rows]
    X, y = X[~np.isnan(y)], y[~np.isnan(y)]
    if len(np.unique(y)) > 100:
        race(path.stem, xgboost.XGBRegressor(), GRID, X, y, "r2")
    else:
        race(path.stem, xgboost.XGBClassifier(), GRID, X, np.unique(y, return_inverse=True)[1], "accuracy")


def race_scorer_and_pipeline(X: Any, y: Any) -> None:
    race("a callable scorer", xgboost.XGBClassifier(), GRID, X, y, make_scorer(fbeta_score, beta=2))
    frame = pd.DataFrame(X).add_prefix("x")
    numbers = list(frame)[2:]
    frame[["x0", "x1"]] = frame[["x0", "x1"]].round().astype(str)
    encode = make_column_transformer(
        (StandardScaler(), numbers), (OneHotEncoder(handle_unknown="ignore"), ["x0", "x1"])
    )
    steps = Pipeline([("encode", encode), ("model", xgboost.XGBClassifier())])
    race(
        "a pipeline", steps, {f"model__{name}": values for name, values in GRID.items()}, frame, y, "roc_auc"
    )


def race_program(X: Any, y: Any) -> None:
    search = coppice.GridSearchCV(coppice.BoostingClassifier(), GRID, cv=FOLDS)
    with tempfile.TemporaryDirectory() as scratch:
        with h5py.File(path := f"{scratch}/table.h5", "w") as file:
            file.update({"X": X, "y": y})
        job = {"data": {"train": path}, "search": {"grid": GRID, "cv": FOLDS}}
        rounds = [(run_job(job).seconds, seconds_of(partial(search.fit, X, y))) for _ in range(3)]
    program, own = np.min(rounds, axis=0)
    print(f"{'the program':28} {program:7.2f} s {own:7.2f} s {program / own:5.1f}x", flush=True)


def race_prediction(X: Any, y: Any) -> None:
    models = [kind().fit(X, y) for kind in (xgboost.XGBClassifier, coppice.BoostingClassifier)]
    for name, rows, calls in (
        ("1,000,000 rows", np.resize(X, (10**6, X.shape[1])), 1),
        ("one row", X[:1], 500),
    ):
        theirs, own = (
            min(timeit.repeat(partial(model.predict_proba, rows), number=calls, repeat=3)) / calls * 1e3
            for model in models
        )
        print(f"predict_proba, {name:14}{theirs:7.3f} ms{own:7.3f} ms{theirs / own:5.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument(
        "--rows", type=int, default=100_000, help="of the made-up table, and at most of the others"
    )
    options = parser.parse_args()
    print(f"XGBoost {xgboost.__version__}\n{'':28} {'peer':>9} {'coppice':>9}")
    X, y = datasets.make_classification(options.rows, 28, n_informative=14, flip_y=0.1, random_state=0)
    X = X.astype(np.float32)
    race_program(X, y)
    race_prediction(X, y)
    model_selection.cross_val_score(xgboost.XGBClassifier(), X[:99], y[:99], n_jobs=-1)  # starts the workers
    race_scorer_and_pipeline(X, y)
    for path in options.tables:
        race_table(path, options.rows)


if __name__ == "__main__":
    main()
