"""Small jobs that between them take every path through the search, for the tests of teams and of resuming."""

import h5py
import numpy as np

import sample_tables
from program import Results

SEARCH = {"cv": 2, "scoring": ["roc_auc", "neg_log_loss"], "oof_predictions": True}

# name: (data keys, model type, params, search)
KINDS = {
    "grid": ({}, "boosting", {}, {"grid": {"max_depth": [1, 3], "n_estimators": [1, 2], "max_bin": [8, 16]}}),
    "halving": (
        {},
        "boosting",
        {"n_estimators": 4},
        {"strategy": "halving", "factor": 2, "grid": {"max_depth": [1, 2, 3]}},
    ),
    "labels": (
        {"label": ["y", "z"]},
        "boosting",
        {"n_estimators": 4, "early_stopping_rounds": 1, "learning_rate": 1.5, "max_depth": 3},
        {},
    ),
    "forest": (
        {},
        "forest",
        {"n_estimators": 4, "oob_score": True},
        {"strategy": "halving", "factor": 2, "grid": {"max_depth": [2, 4], "max_features": [1, 3]}},
    ),
}


def columns(rows=400):
    made = sample_tables.make("binary", rows)
    return made | {"z": (made["X"][:, 1] + made["w"] > 1.5).astype(int), "id": np.arange(rows) * 10}


def job_of(kind):
    data, model_type, params, search = KINDS[kind]
    return {
        "data": {
            "train": sample_tables.save("train.h5", **columns()),
            "test_size": 0.2,
            "keep": ["id"],
            **data,
        },
        "model": {"type": model_type, "params": {"max_bin": 16, **params}},
        "search": SEARCH | search,
    }


def all_bits(folder):
    """Of every search in the folder: all that the rows, the job and the seed alone decide."""
    found = {}
    for summary in [*folder.glob("summary.json"), *folder.glob("*/summary.json")]:
        search = summary.parent
        if search.name == "previous":
            continue
        if (search / "searches.csv").exists():
            found["searches"] = (search / "searches.csv").read_text()
            continue
        results = Results(search, "")
        bits = results.bits() | {key: results.summary[key] for key in ("status", "best_iteration")}
        with h5py.File(search / "model.h5") as model:
            bits |= {name: model[name][:].tolist() for name in ("values", "nodes/cover", "splits/gain")}
        found[str(search.relative_to(folder))] = bits
    assert found
    return found
