"""Races whole tunings: whose model has the lower loss on a quarter of the rows that no tuner saw?

A table is a Parquet file whose label is y: floats for a regression, and else classes from 0. A number in
place of a file makes a table of that many rows. The peer needs the package optuna.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import optuna
import pandas as pd
from sklearn import metrics, model_selection

import synthetic
from launch import run_job


def read_table(name: str) -> pd.DataFrame:
    if name.isdigit():
        made = synthetic.dense(int(name), 28)
        return pd.DataFrame(made.x).add_prefix("c").assign(y=made.y.astype(int))
    table = pd.read_parquet(name)
    return table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))


def is_regression(rows: pd.DataFrame) -> bool:
    return bool(pd.api.types.is_float_dtype(rows.y))


def loss_of(rows: pd.DataFrame, predicted: Any) -> float:
    measure = metrics.root_mean_squared_error if is_regression(rows) else metrics.log_loss
    return float(measure(rows.y, predicted))


def our_loss(train: pd.DataFrame, test: pd.DataFrame, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        files = {side: f"{scratch}/{side}.parquet" for side in ("train", "test")}
        train.to_parquet(files["train"], index=False)
        test.to_parquet(files["test"], index=False)
        task = "regression" if is_regression(train) else "multiclass" if train.y.max() > 1 else "binary"
        search = {"strategy": "auto", "time_budget": f"{seconds}s"}
        summary = run_job({"data": files, "model": {"task": task}, "search": search}).summary
    return -float(summary["test_scores"][summary["scoring"]])


def peers_loss(train: pd.DataFrame, test: pd.DataFrame, seconds: float) -> float:
    """Optuna's TPE over early-stopped LightGBM fits. Its model is the mean of the best trial's folds."""
    x = train.drop(columns="y")
    folds = list(model_selection.KFold(10 if len(x) > 200_000 else 5, shuffle=True, random_state=0).split(x))
    folds = folds[:1] if len(folds) == 10 else folds
    kind = lightgbm.LGBMRegressor if is_regression(train) else lightgbm.LGBMClassifier
    deadline = time.perf_counter() + seconds
    found: dict[float, list[Any]] = {}

    def predict(model: Any, rows: pd.DataFrame) -> Any:
        return getattr(model, "predict" if is_regression(rows) else "predict_proba")(rows.drop(columns="y"))

    def stop_at_deadline(state: Any) -> None:
        if time.perf_counter() > deadline:
            raise lightgbm.callback.EarlyStopException(state.iteration, state.evaluation_result_list)

    def try_out(trial: Any) -> float:
        shares = {name: trial.suggest_float(name, 0.4, 1) for name in ("subsample", "colsample_bytree")}
        estimator = shares | {
            "num_leaves": trial.suggest_int("num_leaves", 4, 256, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 1, 100, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            "reg_lambda": trial.suggest_float("reg_lambda", 0.001, 30, log=True),
            "cat_smooth": trial.suggest_float("cat_smooth", 0.1, 100, log=True),
        }
        models, losses = [], []
        for fitted, held_out in folds:
            model = kind(n_estimators=5000, subsample_freq=1, verbose=-1, **estimator).fit(
                x.iloc[fitted],
                train.y.iloc[fitted],
                eval_set=[(x.iloc[held_out], train.y.iloc[held_out])],
                callbacks=[lightgbm.early_stopping(50, verbose=False), stop_at_deadline],
            )
            models.append(model)
            losses.append(loss_of(train.iloc[held_out], predict(model, train.iloc[held_out])))
        found[statistics.mean(losses)] = models
        return statistics.mean(losses)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0)).optimize(try_out, timeout=seconds)
    return loss_of(test, np.mean([predict(model, test) for model in found[min(found)]], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seconds", type=float, default=10, help="coppice's budget")
    parser.add_argument("--peer-seconds", type=float, default=60)
    flags = parser.parse_args()
    print("| table | coppice | Optuna + LightGBM | ratio |\n|---|---|---|---|")
    ratios = []
    for name in flags.tables:
        train, test = model_selection.train_test_split(read_table(name), test_size=0.25, random_state=0)
        ours, theirs = our_loss(train, test, flags.seconds), peers_loss(train, test, flags.peer_seconds)
        ratios.append(ours / theirs)
        print(f"| {Path(name).stem} | {ours:.5g} | {theirs:.5g} | {ratios[-1]:.3f} |", flush=True)
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.3f} |")


if __name__ == "__main__":
    main()
