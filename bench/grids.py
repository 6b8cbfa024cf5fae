"""The searches that are raced on CPUs and on a GPU. `trees` scales their numbers of trees."""

from pathlib import Path

from launch import Json, scaled
from synthetic import Table


def boosting_job(table: Table, trees: float, scratch: Path) -> Json:
    """Three of the 30 pairs of depth and learning rate in inputs/boosting.yaml."""
    lengths = sorted({scaled(length, trees) for length in (400, 600, 800, 1000, 1200, 1500)})
    return {
        "data": {"train": table.save(scratch / "train.h5")},
        "model": {"params": {"learning_rate": 0.05, "scale_pos_weight": float(1 / table.y.mean() - 1)}},
        "search": {
            "grid": {"n_estimators": lengths, "max_depth": [3, 7, 11]},
            "cv": 4,
            "scoring": "average_precision",
            "return_train_score": True,
            "refit": False,
        },
    }


def dense_job(table: Table, trees: float, scratch: Path) -> Json:
    job = boosting_job(table, trees, scratch)
    lengths = [scaled(50, trees), scaled(100, trees)]
    job["search"]["grid"] = {"n_estimators": lengths, "learning_rate": [0.05, 0.2], "max_depth": [3, 6]}
    del job["model"]["params"]["learning_rate"]
    return job


def forest_job(table: Table, trees: float, scratch: Path) -> Json:
    """The search of inputs/forest.yaml, refit included."""
    grid = {"max_depth": [15, 20], "n_estimators": [scaled(100, trees), scaled(200, trees)]}
    return {
        "data": {"train": table.save(scratch / "train.h5")},
        "model": {"type": "forest"},
        # Log loss would mostly count the rare rows that a forest gives a probability of zero.
        "search": {"grid": grid, "cv": 3, "scoring": "neg_brier_score"},
    }


def for_grid_search(job: Json) -> Json:
    """The job's search as keyword arguments of GridSearchCV."""
    return {"param_grid" if key == "grid" else key: value for key, value in job["search"].items()}
