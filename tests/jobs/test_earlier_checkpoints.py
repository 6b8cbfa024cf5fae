"""Checkpoints that version 0.1.0 wrote for these jobs. A fit that would now come out otherwise is grown
again, and no other. Never rewrite them."""

import shutil

import numpy as np
import pytest

import sample_tables
from program import ROOT, Results, coppice, run, save_job

KEPT = ROOT / "tests/jobs/checkpoints_0.1.0"
ROW = np.arange(300)
X = np.stack([ROW * 7 % 11, ROW * 5 % 13, ROW * 3 % 17], axis=1).astype("float32")
TARGET = X[:, 0] - X[:, 1] / 2 + ROW * ROW % 7 / 2 + 0.25
CLASSES = (TARGET > 4).astype(int)
# Its metric improves in each of so few rounds.
STOPS = {"n_estimators": 3, "max_depth": 2, "early_stopping_rounds": 5}


def rare_values():
    """Too many for 16 bins, but not for 256."""
    x = np.zeros((1_500_000, 1), "float32")
    x[::37_500, 0] = 1 + np.arange(40)
    return {"X": x, "y": x[:, 0] > 0}


# name: (columns, data keys, model type, params, search, the trees to grow)
CASES = {
    "untouched": (
        lambda: {"X": X, "y": TARGET, "w": 1 + ROW % 3, "t": ROW, "g": ROW // 10},
        {"weight": "w", "time": "t", "group": "g", "test_size": 0.2},
        "forest",
        {"n_estimators": 2, "max_depth": 2},
        {"cv": 2},
        0,
    ),
    # Only the fit on all rows is new.
    "early-stopping": (lambda: {"X": X, "y": CLASSES}, {}, "boosting", STOPS, {"cv": 2}, 3),
    # The two folds of the candidate that stops early.
    "scorer": (
        lambda: {"X": X, "y": CLASSES},
        {},
        "boosting",
        {"n_estimators": 3, "max_depth": 2},
        {"cv": 2, "scoring": "roc_auc", "refit": False, "grid": {"early_stopping_rounds": [0, 5]}},
        2 * 3,
    ),
    # All but the fold that holds the outlier out.
    "outlier": (
        lambda: {"X": X, "y": np.where(ROW == 5, 1e12, TARGET)},
        {},
        "forest",
        {"n_estimators": 2, "max_depth": 4},
        {"cv": 3},
        3 * 2,
    ),
    "later-rows": (
        lambda: {"X": X, "y": TARGET, "t": ROW, "g": np.where(ROW % 10 == 9, 0, ROW)},
        {"time": "t", "group": "g", "test_size": 0.2},
        "boosting",
        {"n_estimators": 2, "max_depth": 2},
        {"cv": 2},
        3 * 2,
    ),
    # Its data is read as other values, so nothing applies.
    "origin": (
        lambda: {"X": X.astype("int64") + 2**40, "y": TARGET},
        {},
        "boosting",
        {"n_estimators": 2, "max_depth": 2},
        {"cv": 2},
        3 * 2,
    ),
    # The objective was no part of a candidate then.
    "later-parameter": (
        lambda: {"X": X, "y": CLASSES},
        {},
        "boosting",
        {"n_estimators": 2, "max_depth": 2, "objective": "binary:logistic"},
        {"cv": 2},
        0,
    ),
    # The two folds of the candidate with 16 bins.
    "rare-values": (
        rare_values,
        {},
        "forest",
        {"n_estimators": 1, "max_depth": 1},
        {"cv": 2, "refit": False, "grid": {"max_bin": [16, 256]}},
        2,
    ),
}


def job_of(case):
    columns, data, model_type, params, search, _ = CASES[case]
    return {
        "data": {"train": sample_tables.save("train.h5", **columns()), **data},
        "model": {"type": model_type, "params": params},
        "search": search,
    }


@pytest.mark.parametrize("case", CASES)
def test_only_the_fits_that_have_changed_are_grown_again(case, tmp_path):
    job = job_of(case)
    shutil.copytree(KEPT / case, "out/checkpoint")
    resumed = Results(tmp_path / "out", "")
    for trees in (CASES[case][-1], 0):
        coppice("run", save_job(job), "--output", resumed.folder, "--device", "cpu")
        assert resumed.summary["trees_grown"] == trees
    assert resumed.bits() == run(job).bits()


def test_a_checkpoint_of_this_version_is_never_replaced_for_other_data():
    job = job_of("origin")
    folder = run(job).folder
    sample_tables.save("train.h5", X=X.astype("int64")[::-1] + 2**40, y=TARGET)
    assert "differs" in coppice("run", save_job(job), "--output", folder, status=2)[1]
