"""Seeded tables, and jobs on them that between them take every path through the trainer."""

import h5py
import numpy as np

REGRESSIONS = {"regression", "outlier", "outliers"}
WEIGHTED = {"weight": "w"}
SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.9, "colsample_bylevel": 0.9, "colsample_bynode": 0.7}

# name: (table, data keys, model type, params)
CASES = {
    "binary": ("binary", {}, "boosting", SAMPLED),
    "multiclass": ("multiclass", {}, "boosting", {"subsample": 0.8}),
    "regression": ("regression", {}, "boosting", {"reg_alpha": 0.5, "max_delta_step": 2}),
    "missing": ("missing", {}, "boosting", {"max_bin": 32}),
    "weights": ("binary", WEIGHTED, "boosting", {"scale_pos_weight": "balanced"}),
    "wide": ("outlier", {}, "boosting", {}),
    "rescaled": ("outliers", WEIGHTED, "boosting", {}),
    "sparse": ("sparse", {}, "boosting", {}),
    "lossguide": ("binary", {}, "boosting", {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0}),
    "forest-binary": ("missing", WEIGHTED, "forest", {"oob_score": True}),
    "forest-multiclass": ("multiclass", {}, "forest", {"criterion": "entropy", "class_weight": "balanced"}),
    "forest-regression": ("regression", {}, "forest", {"min_samples_leaf": 3, "max_samples": 0.6}),
    "forest-rescaled": ("outliers", {}, "forest", {}),
    "forest-sparse": ("sparse", {}, "forest", {"max_depth": 12}),
}

SCORERS = {
    "binary": ["average_precision", "roc_auc", "neg_log_loss", "f1"],
    "multiclass": ["neg_log_loss", "roc_auc_ovr", "balanced_accuracy"],
    "regression": ["r2", "neg_mean_absolute_error"],
}


def save(path, chunk_rows=None, **columns):
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            chunks = (chunk_rows, *values.shape[1:]) if chunk_rows else None
            file.create_dataset(name, data=values, chunks=chunks, compression="gzip" if chunks else None)
    return path


def make(kind, rows, seed=0):
    """Columns X, y and w, sorted by label, so that no rank's rows are like the whole."""
    rng = np.random.default_rng(seed)
    if kind == "sparse":
        x = ((rng.random((rows, 120)) < 0.03) * rng.integers(1, 4, (rows, 120))).astype("float32")
        signal = x[:, :40].sum(axis=1) - x[:, 40:60].sum(axis=1)
    else:
        x = rng.normal(size=(rows, 9)).astype("float32")
        x[:, 6], x[:, 7] = 4.0, x[:, 7] > 0  # a constant and a flag
        signal = 2 * x[:, 0] + x[:, 1] * x[:, 2] - np.abs(x[:, 3]) + x[:, 7]
    signal = signal + rng.normal(0, 0.7, rows)
    if kind == "missing":
        x[rng.random(x.shape) < 0.15] = np.nan
        x[::17, 4], x[::19, 4], x[:, 8] = np.inf, -np.inf, np.nan
    if kind == "outlier":
        signal[rows // 2] = 3e7
    if kind == "outliers":
        signal[:8] = [3e7, -1e10, 1e12, 2e12, -1e13, 1e15, 2e15, 3e15]
    cuts = [0.2, 0.5, 0.9] if kind == "multiclass" else [0.7]
    y = (
        signal.astype("float32")
        if kind in REGRESSIONS
        else np.searchsorted(np.quantile(signal, cuts), signal)
    )
    order = np.argsort(y, kind="stable")
    return {"X": x[order], "y": y[order], "w": rng.choice([0, 0.5, 1, 3.25], rows, p=[0.05, 0.3, 0.4, 0.25])}


def case_job(name, rows, trees, folds=3, chunk_rows=None):
    """Saves the case's table, and returns a search on it with test rows and a refit."""
    kind, data, model_type, params = CASES[name]
    task = "regression" if kind in REGRESSIONS else "multiclass" if kind == "multiclass" else "binary"
    train = save("train.h5", chunk_rows, **make(kind, rows))
    return {
        "data": {"train": train, "test_size": 0.2, **data},
        "model": {"type": model_type, "task": task, "params": dict(params)},
        "search": {
            "grid": {"n_estimators": [trees - 1, trees]},
            "cv": {"folds": folds, "shuffle": True},
            "scoring": SCORERS[task],
            "return_train_score": True,
        },
        "seed": 11,
    }


def few_values(rows=2500, seed=3):
    """(x, target) with so few distinct values that every library considers the same splits."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-7, 8, (rows, 5)).astype("float32")
    target = x[:, 0] + 4 * np.sign(x[:, 1]) * (x[:, 2] > -3) - 0.1 * x[:, 3] ** 2 + rng.normal(0, 2, rows)
    return x, target.astype("float32")


def labels_for(task, target):
    if task == "regression":
        return target
    return np.searchsorted(np.quantile(target, [0.65] if task == "binary" else [0.25, 0.6]), target)


def one_fit(train, model_type="boosting", task=None, **params):
    return {
        "data": {"train": train},
        "model": {"type": model_type, "params": params} | ({"task": task} if task else {}),
    }
