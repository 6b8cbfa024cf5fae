"""Seeded tables for the tests of the package, which are of the installed wheel."""

import sys

import numpy as np
import pandas as pd

from program import launch

GRID = {"n_estimators": [3, 8], "max_depth": [1, 3]}


def numbers(rows=300, classes=2):
    """Few distinct values, so that the bins of some rows are those of all."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (rows, 5)).astype("float32")
    signal = X[:, 0] * X[:, 1] - X[:, 2] + rng.normal(0, 1.5, rows)
    return X, pd.qcut(signal, classes, labels=False) if classes else signal


def every_type(rows=400):
    """Each column bears on the label, so one that is misread changes the model."""
    rng = np.random.default_rng(1)
    level = rng.integers(0, 6, (11, rows))
    gap = rng.random((11, rows)) < 0.1
    towns = np.array(["Oslo", " Bern", "a town with a name that is long", "Åre", "NA", "007"])
    X = pd.DataFrame(
        {
            "real": np.where(gap[0], np.nan, level[0] / 3),
            "count": pd.array(level[1], "Int16"),
            "id": 2**60 + level[2],
            "flag": pd.array(level[3] > 2, "boolean"),
            "town": towns[level[4]],
            "tier": pd.Categorical.from_codes(level[5], list("fedcba")),
            "zip": pd.Categorical(level[6] * 100),
            "seen": pd.Timestamp("2024-03-01", tz="Asia/Tokyo") + pd.to_timedelta(level[7], unit="s"),
            "wait": pd.to_timedelta(level[8], unit="h"),
            "day": pd.Series(pd.Timestamp("2020-02-27") + pd.to_timedelta(level[9], unit="D")).dt.date,
            "y": level[10].astype("uint8"),
        }
    )
    for index, name in enumerate(X):
        if name not in ("id", "y"):
            X[name] = X[name].mask(gap[index])
    return X, pd.Series(np.where((level % 2 + gap).sum(axis=0) > 6, "yes", "no"))


def python(script, status=0):
    """What it printed, in an interpreter of its own: (standard output, standard error)."""
    return launch([sys.executable, "-c", script], status)
