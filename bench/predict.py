"""Races `coppice predict`, with and without --shap, against XGBoost on the same model and cores.

XGBoost loads the model that `coppice export` wrote. coppice is timed as a process that reads the model and
the rows and writes HDF5; XGBoost is timed from and to arrays in memory. Their results must agree.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import joblib
import numpy as np
import xgboost

import synthetic
from launch import PROGRAM, Json, run_job


def coppice(*arguments: object) -> float:
    """Returns the seconds that it took."""
    start = time.perf_counter()
    subprocess.run([str(PROGRAM), *map(str, arguments), "--quiet"], check=True)
    return time.perf_counter() - start


def race(model: Path, booster: xgboost.Booster, table: synthetic.Table, shap: bool, threads: int) -> None:
    rows, output = table.save(model / "new.h5"), model / "predictions.h5"
    ours = coppice("predict", model, rows, "--output", output, "--threads", threads, *["--shap"] * shap)
    start = time.perf_counter()
    if shap:
        matrix = xgboost.DMatrix(table.x, feature_names=booster.feature_names, nthread=threads)
        expected = booster.predict(matrix, pred_contribs=True)
    else:
        expected = booster.inplace_predict(table.x)
    theirs = time.perf_counter() - start

    names = [f"shap_{name}" for name in [*(booster.feature_names or []), "bias"]] if shap else ["proba_1"]
    with h5py.File(output) as file:
        found = np.column_stack([file[name] for name in names])
    np.testing.assert_allclose(found, expected.reshape(found.shape), atol=1e-3 if shap else 1e-5)
    what = "predict --shap" if shap else "predict"
    times = f"coppice {ours:7.2f} s  XGBoost {theirs:7.2f} s  ratio {theirs / ours:.2f}"
    print(f"  {what:15}{len(table.x):>10,} rows  {times}")


def compare(kind: str, params: Json, shap_rows: int, options: argparse.Namespace, scratch: Path) -> None:
    table = synthetic.dense(options.training_rows + options.rows, options.features)
    train, new = table.split(options.training_rows)
    model, exported = scratch / kind, scratch / f"{kind}.json"
    job = {"data": {"train": train.save(scratch / "train.h5")}, "model": {"type": kind, "params": params}}
    run_job(job, output=model)
    coppice("export", model, "--output", exported)
    booster = xgboost.Booster({"nthread": options.threads}, model_file=exported)
    sizes = [path.stat().st_size / 1e6 for path in (model / "model.h5", exported)]
    print(f"{kind} {params}: {sizes[0]:.1f} MB, and {sizes[1]:.1f} MB exported")
    race(model, booster, new, False, options.threads)
    race(model, booster, new.split(shap_rows)[0], True, options.threads)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=500_000, help="to predict")
    parser.add_argument("--shap-rows", type=int, default=2_000, help="to explain; a tenth for the forest")
    parser.add_argument("--training-rows", type=int, default=40_000, help="for the models")
    parser.add_argument("--features", type=int, default=28, help="of the table")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare("boosting", {"n_estimators": 200, "max_depth": 8}, options.shap_rows, options, Path(scratch))
        compare("forest", {"n_estimators": 100}, max(options.shap_rows // 10, 1), options, Path(scratch))


if __name__ == "__main__":
    main()
