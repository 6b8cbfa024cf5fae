"""Races whole coppice jobs against other libraries, one after another, on the same data and cores.

coppice is timed as a process, from its start through reading HDF5 to its last output file. The others are
timed from arrays in memory to their score. Higher scores are better. The forest race includes oneDAL if
scikit-learn-intelex is installed.
"""

import argparse
import importlib
import importlib.util
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import lightgbm
import xgboost
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

import synthetic
from launch import Json, run_job


@dataclass(frozen=True)
class Race:
    title: str
    job: Json
    score_in: Callable[[Json], float]  # reads coppice's summary
    peers: dict[str, Callable[[], float]]  # each trains and returns its score


def scaled(count: int, factor: float) -> int:
    return max(1, round(count * factor))


def single_fit(depth: int, options: argparse.Namespace, scratch: Path) -> Race:
    rows = scaled(1_000_000, options.rows)
    train, test = synthetic.dense(rows + rows // 10, options.features).split(rows)
    trees = scaled(100, options.trees)
    params: Json = {"n_estimators": trees, "max_depth": depth, "learning_rate": 0.1}
    # LightGBM's own defaults would grow far smaller trees.
    like_xgboost: Json = {
        "num_leaves": 2**depth,
        "min_child_samples": 1,
        "min_child_weight": 1,
        "reg_lambda": 1,
    }
    light = partial(lightgbm.LGBMClassifier, **params, **like_xgboost, n_jobs=options.threads, verbose=-1)
    models = {
        f"XGBoost ({options.device})": xgboost.XGBClassifier(
            **params, n_jobs=options.threads, device=options.device
        ),
        "LightGBM (cpu)": light(),
        "LightGBM, quantized (cpu)": light(use_quantized_grad=True, num_grad_quant_bins=16),
    }

    def test_score(model: Any) -> float:
        model.fit(train.x, train.y)
        return -float(log_loss(test.y, model.predict_proba(test.x)))

    files = {"train": train.save(scratch / "train.h5"), "test": test.save(scratch / "test.h5")}
    return Race(
        f"{trees} trees of depth {depth} on {rows:,} x {options.features}; test neg_log_loss",
        {"data": files, "model": {"params": params}},
        lambda summary: summary["test_scores"]["neg_log_loss"],
        {name: partial(test_score, model) for name, model in models.items()},
    )


def best_score(search: GridSearchCV, x: Any, y: Any) -> float:
    return float(search.fit(x, y).best_score_)


def boosting_grid(options: argparse.Namespace, scratch: Path) -> Race:
    """Three of the 30 pairs of depth and learning rate in inputs/boosting.yaml."""
    table = synthetic.fingerprints(scaled(40_000, options.rows), options.bits)
    lengths = sorted({scaled(trees, options.trees) for trees in (400, 600, 800, 1000, 1200, 1500)})
    grid = {"n_estimators": lengths, "max_depth": [3, 7, 11]}
    params: Json = {"learning_rate": 0.05, "scale_pos_weight": float(1 / table.y.mean() - 1)}
    search: Json = {"cv": 4, "scoring": "average_precision", "return_train_score": True, "refit": False}
    # On CPUs, fits side by side are faster than threads within a fit. A GPU takes one fit at a time.
    fits, threads = (options.threads, 1) if options.device == "cpu" else (1, options.threads)
    model = xgboost.XGBClassifier(**params, n_jobs=threads, device=options.device)
    peer = GridSearchCV(model, grid, n_jobs=fits, **search)
    x = csr_matrix(table.x, dtype="float32")
    return Race(
        f"{3 * len(lengths)} candidates, 4 folds, {len(table.y):,} x {options.bits} bits; average_precision",
        {
            "data": {"train": table.save(scratch / "train.h5")},
            "model": {"params": params},
            "search": search | {"grid": grid},
        },
        lambda summary: summary["best_score"],
        {f"GridSearchCV + XGBoost ({options.device})": partial(best_score, peer, x, table.y)},
    )


def forest_grid(options: argparse.Namespace, scratch: Path) -> Race:
    """The search of inputs/forest.yaml, refit included."""
    table = synthetic.dense(scaled(100_000, options.rows), options.features)
    grid = {"max_depth": [15, 20], "n_estimators": [scaled(100, options.trees), scaled(200, options.trees)]}
    # Log loss would mostly count the rare rows that a forest gives a probability of zero.
    search: Json = {"cv": 3, "scoring": "neg_brier_score"}
    forests = {"scikit-learn": RandomForestClassifier}
    if importlib.util.find_spec("sklearnex"):
        forests["oneDAL"] = importlib.import_module("sklearnex.ensemble").RandomForestClassifier
    searches = {
        f"GridSearchCV + {name} (cpu)": GridSearchCV(
            forest(n_jobs=options.threads, random_state=1), grid, **search
        )
        for name, forest in forests.items()
    }
    return Race(
        f"4 candidates, 3 folds and a refit, on {len(table.y):,} x {options.features}; neg_brier_score",
        {
            "data": {"train": table.save(scratch / "train.h5")},
            "model": {"type": "forest"},
            "search": search | {"grid": grid},
        },
        lambda summary: summary["best_score"],
        {name: partial(best_score, peer, table.x, table.y) for name, peer in searches.items()},
    )


RACES: dict[str, Callable[[argparse.Namespace, Path], Race]] = {
    **{f"fit-{depth}": partial(single_fit, depth) for depth in (3, 6, 8, 11)},
    "boosting-grid": boosting_grid,
    "forest-grid": forest_grid,
}


def hold(race: Race, options: argparse.Namespace) -> None:
    ours = run_job(
        race.job, ranks=options.ranks, threads=max(1, options.threads // options.ranks), device=options.device
    )

    def show(name: str, seconds: float, score: float) -> None:
        print(f"  {name:36}{seconds:10.2f}{score:10.4f}{seconds / ours.seconds:12.2f}", flush=True)

    print(f"  {'':36}{'seconds':>10}{'score':>10}{'time ratio':>12}")
    show(f"coppice ({options.device})", ours.seconds, race.score_in(ours.summary))
    for name, train_and_score in race.peers.items():
        start = time.perf_counter()
        score = train_and_score()
        show(name, time.perf_counter() - start, score)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("races", nargs="*", default=list(RACES), metavar="RACE", help="the races to hold")
    parser.add_argument("--rows", type=float, default=1.0, metavar="FACTOR", help="scales each race's rows")
    parser.add_argument("--trees", type=float, default=1.0, metavar="FACTOR", help="scales each race's trees")
    parser.add_argument("--features", type=int, default=28, help="of the dense tables")
    parser.add_argument("--bits", type=int, default=2048, help="of the fingerprints")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant, in all")
    parser.add_argument("--ranks", type=int, default=1, help="among which coppice divides its threads")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for coppice and XGBoost")
    options = parser.parse_args()
    if unknown := [name for name in options.races if name not in RACES]:
        parser.error(f"there is no race {unknown[0]}; choose from {', '.join(RACES)}")
    return options


def main() -> None:
    options = parse_options()
    # XGBoost would only warn, and run on the CPU.
    if options.device == "cuda" and not xgboost.build_info()["USE_CUDA"]:
        sys.exit("this XGBoost has no CUDA support; install the package xgboost in place of xgboost-cpu")
    print(f"{options.threads} threads; XGBoost {xgboost.__version__}, LightGBM {lightgbm.__version__}")
    for name in options.races:
        with tempfile.TemporaryDirectory() as scratch:
            race = RACES[name](options, Path(scratch))
            print(f"\n{name}: {race.title}", flush=True)
            hold(race, options)


if __name__ == "__main__":
    main()
