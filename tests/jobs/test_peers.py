"""Names mean what they mean in XGBoost and scikit-learn."""

import ast

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import GridSearchCV
from xgboost import XGBClassifier, XGBRegressor

import sample_tables
from program import run


def predictions(task, model_type, params, x, y, **weights):
    """coppice's and its peer's, on the training rows: a column for each class, or one for a regression."""
    job = sample_tables.one_fit(sample_tables.save("d.h5", X=x, y=y, **weights), model_type, task, **params)
    if weights:
        job["data"]["weight"] = "w"
    ours = run(job, ranks=2).predict("d.h5")
    ours = ours[["prediction"]] if task == "regression" else ours.filter(like="proba_")
    return ours.to_numpy(), peer_predictions(task, model_type, params, x, y, weights.get("w"))


def peer_predictions(task, model_type, params, x, y, weights=None):
    if task == "regression":
        peer = XGBRegressor if model_type == "boosting" else RandomForestRegressor
        return peer(**params, n_jobs=1).fit(x, y, sample_weight=weights).predict(x)[:, None]
    peer = XGBClassifier if model_type == "boosting" else RandomForestClassifier
    return peer(**params, n_jobs=1).fit(x, y, sample_weight=weights).predict_proba(x)


def distance(a, b):
    return np.abs(a - b).mean()


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("weighted", [False, True])
def test_boosting_grows_xgboosts_trees_with_missing_values(task, weighted):
    x, target = sample_tables.few_values()
    x[target > 6, 4] = x[::5, 0] = np.nan
    weights = {"w": np.where(x[:, 3] > 0, 2.5, 0.5)} if weighted else {}
    params = {"n_estimators": 4, "max_depth": 3}
    ours, theirs = predictions(task, "boosting", params, x, sample_tables.labels_for(task, target), **weights)
    assert distance(ours, theirs) < 0.005 * theirs.std()


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("binary", {"learning_rate": 0.8}),
        ("binary", {"reg_lambda": 75}),
        ("binary", {"reg_alpha": 25}),
        ("binary", {"gamma": 45}),
        ("binary", {"min_child_weight": 60}),
        ("binary", {"max_delta_step": 0.5}),
        ("binary", {"scale_pos_weight": 7}),
        ("binary", {"base_score": 0.1}),
        ("binary", {"max_leaves": 5}),
        ("multiclass", {"min_child_weight": 150}),
        ("regression", {"gamma": 900}),
        ("regression", {"grow_policy": "lossguide", "max_leaves": 11, "max_depth": 0}),
    ],
    ids=str,
)
def test_a_boosting_parameter_has_xgboosts_effect(task, change):
    x, target = sample_tables.few_values()
    y, usual = sample_tables.labels_for(task, target), {"n_estimators": 3, "max_depth": 3}
    ours, theirs = predictions(task, "boosting", usual | change, x, y)
    effect = distance(theirs, peer_predictions(task, "boosting", usual, x, y))
    assert distance(ours, theirs) < 0.1 * effect


def test_a_huge_target_costs_the_other_rows_no_precision():
    x, target = sample_tables.few_values()
    x[-1, 4], target[-1] = 50, 2e7
    params = {"n_estimators": 80, "max_depth": 3, "base_score": 0}
    ours, theirs = predictions("regression", "boosting", params, x, target)
    assert distance(ours[:-1, 0], target[:-1]) < 1.05 * distance(theirs[:-1, 0], target[:-1])


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("binary", {"max_depth": 3}),
        ("binary", {"max_depth": 3, "class_weight": "balanced"}),
        ("multiclass", {"max_depth": 4, "criterion": "entropy"}),
        ("multiclass", {"min_samples_leaf": 0.05}),
        ("multiclass", {"min_impurity_decrease": 0.008}),
        ("regression", {"min_samples_split": 150}),
        ("regression", {"min_samples_leaf": 40}),
        ("regression", {"min_impurity_decrease": 0.1}),
    ],
    ids=str,
)
def test_a_forest_tree_that_draws_nothing_is_scikit_learns(task, change):
    x, target = sample_tables.few_values()
    params = {"n_estimators": 1, "bootstrap": False, "max_features": 1.0} | change
    ours, theirs = predictions(task, "forest", params, x, sample_tables.labels_for(task, target))
    assert distance(ours, theirs) < 0.002 * theirs.std()


@pytest.mark.parametrize(
    ("task", "peer"), [("multiclass", RandomForestClassifier), ("regression", RandomForestRegressor)]
)
def test_the_out_of_bag_score_is_near_scikit_learns(task, peer):
    x, target = sample_tables.few_values(rows=6000)
    y, params = sample_tables.labels_for(task, target), {"n_estimators": 50, "oob_score": True}
    ours = run(sample_tables.one_fit(sample_tables.save("d.h5", X=x, y=y), "forest", task, **params), ranks=3)
    assert ours.summary["oob_score"] == pytest.approx(
        peer(**params, random_state=0).fit(x, y).oob_score_, abs=0.015
    )


@pytest.mark.parametrize(
    ("task", "peer", "scoring"),
    [
        ("binary", XGBClassifier, "roc_auc"),
        ("multiclass", XGBClassifier, ["neg_log_loss", "f1_macro"]),
        ("regression", XGBRegressor, "r2"),
    ],
)
def test_cv_results_is_grid_search_cvs_table(task, peer, scoring):
    x, target = sample_tables.few_values()
    y = sample_tables.labels_for(task, target)
    grid = [
        {"n_estimators": [6, 2], "max_depth": [1, 3]},
        {"n_estimators": [4], "max_depth": [2], "gamma": [0.5]},
    ]
    search = {"cv": 3, "scoring": scoring, "return_train_score": True, "refit": False}
    job = sample_tables.one_fit(sample_tables.save("d.h5", X=x, y=y), task=task) | {
        "search": search | {"grid": grid}
    }
    results = run(job, ranks=3)
    ours, theirs = (
        results.csv("cv_results"),
        GridSearchCV(peer(n_jobs=1), grid, **search).fit(x, y).cv_results_,
    )

    assert list(ours.columns) == list(theirs)
    assert [ast.literal_eval(cell) for cell in ours.params] == theirs["params"]
    for column in ours.filter(regex="^(split.|mean|std)_(test|train)_"):
        np.testing.assert_allclose(ours[column], theirs[column], atol=0.003, err_msg=column)
    ranks = ours.filter(like="rank_test_").columns[0]
    assert list(ours[ranks]) == list(theirs[ranks])
    assert results.summary["best_params"] == theirs["params"][theirs[ranks].argmin()]
    assert results.summary["model_digest"] is None
