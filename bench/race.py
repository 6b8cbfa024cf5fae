"""Races whole coppice jobs against other libraries, one after another, on the same data and cores.

coppice is timed as a process, from its start through reading HDF5 to its last output file. The others are
timed from arrays in memory to their score. Higher scores are better. CatBoost, oneDAL and YDF race too if
the packages catboost, scikit-learn-intelex and ydf are installed.
"""

import argparse
import importlib
import importlib.util
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import lightgbm
import numpy as np
import xgboost
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import GridSearchCV, ParameterGrid, StratifiedKFold

import grids
import synthetic
from launch import Json, run_job, scaled


@dataclass(frozen=True)
class Race:
    title: str
    job: Json
    score_in: Callable[[Json], float]  # reads coppice's summary
    peers: dict[str, Callable[[], float]]  # each trains and returns its score


def for_peers(table: synthetic.Table) -> Any:
    """They are far quicker on fingerprints in sparse form."""
    return csr_matrix(table.x, dtype="float32") if table.x.dtype == np.uint8 else table.x


def like_xgboost(depth: int) -> Json:
    """LightGBM's own defaults would grow far smaller trees."""
    return {
        "num_leaves": 2**depth,
        "min_child_samples": 1,
        "min_child_weight": 1,
        "reg_lambda": 1,
        "verbose": -1,
    }


def single_fit(
    make: Callable[[int], synthetic.Table], rows: int, depth: int, options: argparse.Namespace, scratch: Path
) -> Race:
    rows = scaled(rows, options.rows)
    train, test = make(rows + rows // 20).split(rows)
    trees = scaled(100, options.trees)
    params: Json = {"n_estimators": trees, "max_depth": depth, "learning_rate": 0.1}
    light = partial(lightgbm.LGBMClassifier, **params, **like_xgboost(depth), n_jobs=options.threads)
    models = {
        f"XGBoost ({options.device})": xgboost.XGBClassifier(
            **params, n_jobs=options.threads, device=options.device
        ),
        "LightGBM (cpu)": light(),
        "LightGBM, quantized (cpu)": light(use_quantized_grad=True, num_grad_quant_bins=16),
    }
    if importlib.util.find_spec("catboost"):
        models["CatBoost (cpu)"] = importlib.import_module("catboost").CatBoostClassifier(
            **params, thread_count=options.threads, verbose=False, allow_writing_files=False
        )
    train_x, test_x = for_peers(train), for_peers(test)
    if importlib.util.find_spec("daal4py") and isinstance(train_x, np.ndarray):
        models["oneDAL (cpu)"] = importlib.import_module("daal4py.sklearn.ensemble").GBTDAALClassifier(
            max_iterations=trees, max_tree_depth=depth, shrinkage=0.1, n_jobs=options.threads
        )

    def test_score(model: Any) -> float:
        model.fit(train_x, train.y)
        return -float(log_loss(test.y, model.predict_proba(test_x)))

    files = {"train": train.save(scratch / "train.h5"), "test": test.save(scratch / "test.h5")}
    return Race(
        f"{trees} trees of depth {depth} on {rows:,} x {train.x.shape[1]:,}; test neg_log_loss",
        {"data": files, "model": {"task": "multiclass" if train.y.max() > 1 else "binary", "params": params}},
        lambda summary: summary["test_scores"]["neg_log_loss"],
        {name: partial(test_score, model) for name, model in models.items()},
    )


def dense_fit(depth: int, options: argparse.Namespace, scratch: Path) -> Race:
    return single_fit(partial(synthetic.dense, features=options.features), 1_000_000, depth, options, scratch)


def sparse_fit(options: argparse.Namespace, scratch: Path) -> Race:
    return single_fit(partial(synthetic.fingerprints, bits=options.bits), 400_000, 8, options, scratch)


def best_score(search: GridSearchCV, x: Any, y: Any) -> float:
    return float(search.fit(x, y).best_score_)


def fits_and_threads(options: argparse.Namespace) -> tuple[int, int]:
    """On CPUs, fits side by side are faster than threads within a fit. A GPU takes one fit at a time."""
    return (options.threads, 1) if options.device == "cpu" else (1, options.threads)


def share_trees_by_hand(x: Any, y: Any, params: Json, grid: Json, fits: int) -> float:
    """One long fit for each fold and kind of tree, scored on both sides on the way, as an expert would."""
    lengths = grid["n_estimators"]

    def held_out_scores(kind: Json, fold: tuple[Any, Any]) -> list[float]:
        sides = [xgboost.DMatrix(x[rows], y[rows], nthread=params["nthread"]) for rows in fold]
        booster = xgboost.Booster(params | kind | {"objective": "binary:logistic"}, cache=sides)
        scores = []
        for grown in range(max(lengths)):
            booster.update(sides[0], grown)
            if grown + 1 in lengths:
                scores.append([average_precision_score(s.get_label(), booster.predict(s)) for s in sides][1])
        return scores

    tasks = product(
        ParameterGrid({key: grid[key] for key in grid if key != "n_estimators"}),
        StratifiedKFold(4).split(x, y),
    )
    with ThreadPoolExecutor(fits) as pool:
        scores = list(pool.map(lambda task: held_out_scores(*task), tasks))
    return float(np.reshape(scores, (-1, 4, len(lengths))).mean(axis=1).max())


def boosting_grid(options: argparse.Namespace, scratch: Path) -> Race:
    table = synthetic.fingerprints(scaled(40_000, options.rows), options.bits)
    return against_xgboost(table, grids.boosting_job(table, options.trees, scratch), options)


def dense_grid(options: argparse.Namespace, scratch: Path) -> Race:
    table = synthetic.dense(scaled(400_000, options.rows), options.features)
    return against_xgboost(table, grids.dense_job(table, options.trees, scratch), options)


def against_xgboost(table: synthetic.Table, job: Json, options: argparse.Namespace) -> Race:
    params, grid = job["model"]["params"], job["search"]["grid"]
    fits, threads = fits_and_threads(options)
    model = xgboost.XGBClassifier(**params, n_jobs=threads, device=options.device)
    peer = GridSearchCV(model, n_jobs=fits, **grids.for_grid_search(job))
    x = for_peers(table)
    candidates = len(ParameterGrid(grid))
    on_device = params | {"nthread": threads, "device": options.device}
    return Race(
        f"{candidates} candidates, 4 folds, {len(table.y):,} x {x.shape[1]:,}; average_precision",
        job,
        lambda summary: summary["best_score"],
        {
            f"GridSearchCV + XGBoost ({options.device})": partial(best_score, peer, x, table.y),
            f"XGBoost, shared by hand ({options.device})": partial(
                share_trees_by_hand, x, table.y, on_device, grid, fits
            ),
        },
    )


def search_with_ydf(table: synthetic.Table, search: Json, threads: int) -> float:
    """What GridSearchCV would do, if YDF had scikit-learn's interface."""
    ydf = importlib.import_module("ydf")
    ydf.verbose(0)

    def fit(candidate: Json, rows: Any) -> Any:
        return ydf.RandomForestLearner(
            label="y",
            num_trees=candidate["n_estimators"],
            max_depth=candidate["max_depth"] + 1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            discretize_numerical_columns=True,
            num_threads=threads,
        ).train({"x": table.x[rows], "y": table.y[rows].astype(int)})

    def score(candidate: Json) -> float:
        folds = StratifiedKFold(search["cv"]).split(table.x, table.y)
        errors = [fit(candidate, rows).predict({"x": table.x[held]}) - table.y[held] for rows, held in folds]
        return -float(np.mean(np.concatenate(errors) ** 2))

    best, winner = max(((score(one), one) for one in ParameterGrid(search["grid"])), key=lambda pair: pair[0])
    fit(winner, slice(None))
    return best


def forest_grid(options: argparse.Namespace, scratch: Path) -> Race:
    table = synthetic.dense(scaled(100_000, options.rows), options.features)
    job = grids.forest_job(table, options.trees, scratch)
    forests = {"scikit-learn": RandomForestClassifier}
    if importlib.util.find_spec("sklearnex"):
        forests["oneDAL"] = importlib.import_module("sklearnex.ensemble").RandomForestClassifier
    searches = {
        f"GridSearchCV + {name} (cpu)": GridSearchCV(
            forest(n_jobs=options.threads, random_state=1), **grids.for_grid_search(job)
        )
        for name, forest in forests.items()
    }
    peers: dict[str, Callable[[], float]] = {
        name: partial(best_score, peer, table.x, table.y) for name, peer in searches.items()
    }
    if importlib.util.find_spec("ydf"):
        peers["a loop over YDF (cpu)"] = partial(search_with_ydf, table, job["search"], options.threads)
    return Race(
        f"4 candidates, 3 folds and a refit, on {len(table.y):,} x {options.features}; neg_brier_score",
        job,
        lambda summary: summary["best_score"],
        peers,
    )


def table_grid(path: Path, label: str, options: argparse.Namespace, _scratch: Path) -> Race:
    """A small grid on the user's own table, which holds X and the label."""
    table = synthetic.Table.load(path, label).labelled()
    values = len(np.unique(table.y))
    regression = values > 100 or not np.array_equal(table.y, table.y.round())
    task = "regression" if regression else "binary" if values == 2 else "multiclass"
    grid = {"n_estimators": [scaled(trees, options.trees) for trees in (100, 200, 400)], "max_depth": [4, 8]}
    params: Json = {"learning_rate": 0.1}
    search: Json = {"cv": 4, "scoring": "r2" if regression else "accuracy", "refit": False}
    fits, threads = fits_and_threads(options)
    extreme = xgboost.XGBRegressor if regression else xgboost.XGBClassifier
    light = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    searches = {
        f"GridSearchCV + XGBoost ({options.device})": GridSearchCV(
            extreme(**params, n_jobs=threads, device=options.device), grid, n_jobs=fits, **search
        ),
        "GridSearchCV + LightGBM (cpu)": GridSearchCV(
            light(**params, **like_xgboost(8), n_jobs=1), grid, n_jobs=options.threads, **search
        ),
    }
    x = for_peers(table)
    return Race(
        f"6 candidates, 4 folds, {len(table.y):,} x {x.shape[1]:,}; {search['scoring']}",
        {
            "data": {"train": str(path.resolve()), "label": label},
            "model": {"task": task, "params": params},
            "search": search | {"grid": grid},
        },
        lambda summary: summary["best_score"],
        {name: partial(best_score, peer, x, table.y) for name, peer in searches.items()},
    )


MakeRace = Callable[[argparse.Namespace, Path], Race]

USUAL_RACES: dict[str, MakeRace] = {
    **{f"fit-{depth}": partial(dense_fit, depth) for depth in (3, 6, 8, 11)},
    "boosting-grid": boosting_grid,
    "dense-grid": dense_grid,
    "forest-grid": forest_grid,
}
RACES: dict[str, MakeRace] = USUAL_RACES | {
    "wide": partial(single_fit, partial(synthetic.dense, features=2000), 100_000, 6),
    "tall": partial(single_fit, partial(synthetic.dense, features=10), 10_000_000, 6),
    "sparse": sparse_fit,
    "multiclass": partial(single_fit, partial(synthetic.dense, features=28, classes=7), 300_000, 6),
}


def race_named(name: str) -> MakeRace | None:
    path, _, label = name.partition(".h5")
    if name not in RACES and Path(path + ".h5").is_file():
        return partial(table_grid, Path(path + ".h5"), label.removeprefix(":") or "y")
    return RACES.get(name)


def hold(race: Race, options: argparse.Namespace) -> None:
    ours = run_job(
        race.job, ranks=options.ranks, threads=max(1, options.threads // options.ranks), device=options.device
    )

    def show(name: str, seconds: float, score: float) -> None:
        print(f"  {name:36}{seconds:10.2f}{score:10.4f}{seconds / ours.seconds:12.2f}", flush=True)

    print(f"  {'':36}{'seconds':>10}{'score':>10}{'time ratio':>12}")
    show(f"coppice ({options.device})", ours.seconds, race.score_in(ours.summary))
    for name, train_and_score in race.peers.items():
        if options.peers not in name:
            continue
        start = time.perf_counter()
        score = train_and_score()
        show(name, time.perf_counter() - start, score)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "races",
        nargs="*",
        default=list(USUAL_RACES),
        metavar="RACE",
        help=f"{', '.join(RACES)}, or TABLE.h5[:LABEL] for a small grid on that file's X and y",
    )
    parser.add_argument("--rows", type=float, default=1.0, metavar="FACTOR", help="scales each race's rows")
    parser.add_argument("--trees", type=float, default=1.0, metavar="FACTOR", help="scales each race's trees")
    parser.add_argument("--features", type=int, default=28, help="of the dense tables")
    parser.add_argument("--bits", type=int, default=2048, help="of the fingerprints")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for each contestant, in all")
    parser.add_argument("--ranks", type=int, default=1, help="among which coppice divides its threads")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for coppice and XGBoost")
    parser.add_argument(
        "--peers", default="", metavar="TEXT", help="races only those with this in their name"
    )
    options = parser.parse_args()
    options.races = [(name, race_named(name)) for name in options.races]
    if unknown := [name for name, make in options.races if make is None]:
        parser.error(f"there is no race or table {unknown[0]}; choose from {', '.join(RACES)}")
    return options


def main() -> None:
    options = parse_options()
    # XGBoost would only warn, and run on the CPU.
    if options.device == "cuda" and not xgboost.build_info()["USE_CUDA"]:
        sys.exit("this XGBoost has no CUDA support; install the package xgboost in place of xgboost-cpu")
    print(f"{options.threads} threads; XGBoost {xgboost.__version__}, LightGBM {lightgbm.__version__}")
    for name, make in options.races:
        with tempfile.TemporaryDirectory() as scratch:
            race = make(options, Path(scratch))
            print(f"\n{name}: {race.title}", flush=True)
            hold(race, options)


if __name__ == "__main__":
    main()
