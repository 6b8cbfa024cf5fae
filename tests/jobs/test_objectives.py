"""Each objective against a peer, on any ranks and on the emulated GPU; constraints; and what is refused."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import metrics
from sklearn.model_selection import TimeSeriesSplit

from program import EMULATED, coppice, refuse, run
from sample_tables import few_values

FEATURES = list("abcde")
LIKE_XGBOOST = {
    "min_child_samples": 1,
    "min_child_weight": 1,
    "reg_lambda": 1,
    "num_leaves": 64,
    "verbose": -1,
}

# objective: (its parameters, its label from a target, its roles)
OBJECTIVES = {
    "count:poisson": ({}, lambda t: np.round(np.exp(t / 6)), {"exposure": "years"}),
    "reg:gamma": ({}, lambda t: np.exp(t / 6), {}),
    "reg:tweedie": ({"tweedie_variance_power": 1.7}, lambda t: np.maximum(t, 0), {"offset": "years"}),
    "reg:logistic": ({}, lambda t: 1 / (1 + np.exp(-t / 3)), {}),
    "reg:pseudohubererror": ({"huber_slope": 5}, lambda t: t, {}),
    "reg:absoluteerror": ({}, lambda t: t, {}),
    "reg:quantileerror": ({"quantile_alpha": [0.2, 0.9]}, lambda t: t, {}),
    "rank:ndcg": ({}, lambda t: np.searchsorted([-3, 2, 6], t), {"group": "query"}),
    "rank:pairwise": ({}, lambda t: np.searchsorted([-3, 2, 6], t), {"group": "query"}),
    "survival:aft": ({"aft_loss_distribution": "logistic"}, lambda t: np.exp(t / 6), {"event": "seen"}),
}


def table_for(objective, rows=2500):
    x, target = few_values(rows)
    rng = np.random.default_rng(0)
    return pd.DataFrame(x, columns=FEATURES).assign(
        y=OBJECTIVES[objective][1](target),
        years=rng.uniform(0.2, 1, rows),
        query=rng.integers(0, rows // 20, rows),
        seen=rng.random(rows) < 0.7,
        w=rng.choice([0, 0.5, 2], rows),
        kind=rng.choice(list("pqrstu"), rows),
    )


def job_on(table, objective=None, data=None, search=None, **params):
    table.to_parquet("t.parquet", index=False)
    own, _, roles = OBJECTIVES.get(objective, ({}, None, {}))
    return {
        "data": {"train": "t.parquet", "features": FEATURES} | roles | (data or {}),
        "model": {"params": own | {"objective": objective} | params},
        "search": search,
    }


def margins_of(table, objective):
    roles = OBJECTIVES[objective][2]
    return np.log(table.years) if "exposure" in roles else table.years if "offset" in roles else None


def predictions(results):
    return results.predict("t.parquet").filter(like="prediction").to_numpy().squeeze()


@pytest.mark.parametrize("objective", sorted(OBJECTIVES.keys() - {"reg:absoluteerror", "reg:quantileerror"}))
def test_it_takes_xgboosts_steps(objective):
    table = table_for(objective).sort_values("query", kind="stable")
    offsets, is_ranking = margins_of(table, objective), objective.startswith("rank")
    start = 0 if is_ranking else 0.6
    params = OBJECTIVES[objective][0] | {"objective": objective, "max_depth": 2, "base_score": start}
    given = {"label": table.y, "qid": table["query"] if is_ranking else None}
    if objective == "survival:aft":
        given = {"label_lower_bound": table.y, "label_upper_bound": table.y.where(table.seen, np.inf)}
    rows = xgboost.DMatrix(
        table[FEATURES], base_margin=None if offsets is None else offsets + np.log(start), **given
    )
    theirs = xgboost.train(params, rows, 3).predict(rows)
    ours = predictions(run(job_on(table, n_estimators=3, **params)))
    assert np.abs(ours - theirs).mean() < 0.03 * theirs.std()


@pytest.mark.parametrize("alpha", [0.5, 0.85])
def test_quantiles_are_as_good_as_lightgbms(alpha):
    table, params = table_for("reg:absoluteerror"), {"n_estimators": 30, "max_depth": 3, "learning_rate": 0.2}
    peer = lightgbm.LGBMRegressor(objective="quantile", alpha=alpha, **params, **LIKE_XGBOOST)
    theirs = peer.fit(table[FEATURES], table.y).predict(table[FEATURES])
    objective = "reg:absoluteerror" if alpha == 0.5 else "reg:quantileerror"
    ours = predictions(run(job_on(table, objective, quantile_alpha=alpha, **params)))
    losses = [metrics.mean_pinball_loss(table.y, each, alpha=alpha) for each in (ours, theirs)]
    assert losses[0] < 1.03 * losses[1]
    assert np.mean(table.y <= ours) == pytest.approx(alpha, abs=0.02)


def test_one_step_of_absolute_error_reaches_each_leafs_median():
    table = table_for("reg:absoluteerror", 2501)
    job = job_on(table, "reg:absoluteerror", n_estimators=1, learning_rate=1, max_depth=3)
    for value, leaf in table.groupby(predictions(run(job, ranks=3))):
        assert leaf.y.quantile(0.5, "lower") - 1e-5 <= value <= leaf.y.quantile(0.5, "higher") + 1e-5


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_same_bits_on_any_ranks_and_the_emulated_gpu_and_in_the_export(objective):
    table = table_for(objective, 300)
    data = {"features": [*FEATURES, "kind"], "weight": "w", "test_size": 0.2}
    search = {"cv": 2, "grid": {"n_estimators": [2, 3]}}
    job = job_on(table, objective, data, search, max_depth=3, subsample=0.8, early_stopping_rounds=2)
    job["model"]["params"] |= {"monotone_constraints": {"a": 1}, "min_child_samples": 4}
    results = run(job)
    assert run(job, "--set", "run.share_work=false", ranks=3).bits() == results.bits()
    assert run(job, ranks=2, device="cuda", program=EMULATED).bits() == results.bits()
    assert run(results.folder / "job.yaml").bits() == results.bits()

    coppice("export", results.folder, "--output", "m.json")
    coppice("encode", results.folder, "t.parquet", "--output", "x.parquet")
    encoded = pd.read_parquet("x.parquet")
    booster = xgboost.Booster(model_file="m.json")
    offsets = encoded.pop("base_margin") if "base_margin" in encoded else None
    theirs = booster.inplace_predict(
        encoded.to_numpy("float32"), base_margin=offsets, validate_features=False
    )
    np.testing.assert_allclose(
        np.sort(theirs) if theirs.ndim > 1 else theirs, predictions(results), 1e-4, 1e-5
    )


def test_shap_values_add_up_to_the_margin_with_its_offset():
    results = run(job_on(table_for("count:poisson"), "count:poisson", n_estimators=5))
    coppice("predict", results.folder, "t.parquet", "--shap", "--output", "p.csv")
    rows = pd.read_csv("p.csv")
    np.testing.assert_allclose(np.exp(rows.filter(like="shap_").sum(axis=1)), rows.prediction, 1e-4)


@pytest.mark.parametrize("objective", ["count:poisson", "reg:gamma", "reg:tweedie"])
def test_heavy_tails_overflow_no_margin(objective):
    table = table_for(objective)
    table["y"] = np.ceil(np.random.default_rng(1).pareto(0.4, len(table)))
    ours = predictions(run(job_on(table, objective, learning_rate=1, min_child_weight=0, n_estimators=30)))
    assert np.isfinite(ours).all()
    assert ours.max() < 1000 * table.y.max()


@pytest.mark.parametrize("seed", range(8))
def test_constraints_hold_on_random_tables(seed):
    rng = np.random.default_rng(seed)
    objective = rng.choice(["reg:gamma", "reg:absoluteerror", "reg:logistic", "reg:pseudohubererror"])
    table = table_for(objective, 600)
    table[FEATURES] = table[FEATURES].mask(rng.random((600, 5)) < 0.1)
    directions = dict(zip(rng.permutation(FEATURES).tolist(), [1, -1], strict=False))
    lists = [sorted(rng.choice(FEATURES, 3, replace=False).tolist()) for _ in range(2)]
    shape = {"max_depth": 5} if seed % 2 else {"max_depth": 0, "max_leaves": 20, "grow_policy": "lossguide"}
    job = job_on(table, objective, n_estimators=15, monotone_constraints=directions, **shape)
    job["model"]["params"] |= {"interaction_constraints": lists, "colsample_bynode": 0.8}
    results = run(job, ranks=1 + seed % 3)

    for name, sign in directions.items():
        pd.concat(table.assign(**{name: value}) for value in range(-7, 8)).to_parquet(
            "t.parquet", index=False
        )
        assert (sign * np.diff(predictions(results).reshape(15, -1), axis=0)).min() >= 0

    coppice("export", results.folder, "--output", "m.json")
    trees = json.loads(Path("m.json").read_text())["learner"]["gradient_booster"]["model"]["trees"]
    for tree in trees:
        paths = {0: set()}
        for node, left in enumerate(tree["left_children"]):
            if left >= 0:
                paths[left] = paths[tree["right_children"][node]] = paths[node] | {
                    FEATURES[tree["split_indices"][node]]
                }
        assert all(len(path) < 2 or any(path <= set(names) for names in lists) for path in paths.values())


def test_going_on_from_a_model_equals_one_longer_fit():
    table = table_for("count:poisson")
    whole, first = (run(job_on(table, "count:poisson", n_estimators=n, subsample=0.7)) for n in (9, 5))
    job = job_on(table, "count:poisson", n_estimators=4, subsample=0.7)
    job["model"]["init_from"] = str(first.folder)
    np.testing.assert_allclose(predictions(run(job, ranks=2)), predictions(whole), 1e-4)
    job["data"]["features"] = FEATURES[:-1]
    assert "differ in the features 'e'" in refuse(job)


def test_the_scorers_equal_their_definitions():
    table = table_for("rank:ndcg")
    job = job_on(table, "rank:ndcg", {"test": "t.parquet"}, {"cv": 2, "scoring": "ndcg@3"}, n_estimators=30)
    results = run(job, ranks=2)
    queries = table.assign(p=predictions(results)).groupby("query")
    expected = np.mean([metrics.ndcg_score([2.0**rows.y - 1], [rows.p], k=3) for _, rows in queries])
    assert results.summary["test_scores"]["ndcg@3"] == pytest.approx(expected, abs=1e-3)

    table = table_for("survival:aft", 500)
    results = run(job_on(table, "survival:aft", {"test": "t.parquet"}, n_estimators=3), ranks=2)
    times, guesses = table.y.to_numpy(), predictions(results)
    pairs = table.seen.to_numpy()[:, None] & (times[:, None] < times)
    expected = np.mean(1 + np.sign(guesses - guesses[:, None])[pairs]) / 2
    assert results.summary["test_scores"]["concordance"] == pytest.approx(expected, abs=1e-6)

    table["y"] = table.y > 2
    search = {"cv": 2, "scoring": ["precision@10%", "recall@120"]}
    results = run(job_on(table, None, {"test": "t.parquet"}, search, n_estimators=40, max_depth=2), ranks=3)
    hits = results.csv("test_predictions").sort_values("proba_true", ascending=False).label
    assert results.summary["test_scores"]["precision@10%"] == pytest.approx(hits[:50].mean(), abs=0.01)
    assert results.summary["test_scores"]["recall@120"] == pytest.approx(
        hits[:120].sum() / hits.sum(), abs=0.01
    )


def test_rolling_time_folds_are_scikit_learns():
    sizes = {"test_size": 40, "max_train_size": 100, "gap": 5}
    table = table_for("reg:absoluteerror", 400)
    search = {"cv": {"kind": "time", "folds": 3} | sizes}
    scores = (
        run(job_on(table, search=search, n_estimators=2), ranks=2).csv("cv_results").filter(regex="^split")
    )
    for fold, (fitted, held) in enumerate(TimeSeriesSplit(3, **sizes).split(table)):
        table.iloc[held].to_parquet("held.parquet")
        alone = run(job_on(table.iloc[fitted], data={"test": "held.parquet"}, n_estimators=2))
        assert scores.iloc[0, fold] == pytest.approx(alone.summary["test_scores"]["r2"], abs=0.02)


@pytest.mark.parametrize(
    ("objective", "column", "value", "words"),
    [
        ("count:poisson", "y", -1, ["count:poisson", "row 77"]),
        ("reg:gamma", "y", 0, ["reg:gamma", "row 77"]),
        ("rank:ndcg", "y", 1.5, ["rank:ndcg", "row 77"]),
        ("count:poisson", "years", 0, ["exposure", "row 77"]),
        ("reg:tweedie", "years", np.nan, ["offset", "row 77"]),
        ("survival:aft", "seen", 2, ["seen", "row 77"]),
    ],
)
def test_a_value_out_of_range_is_refused_with_its_row(objective, column, value, words):
    table = table_for(objective, 100).astype({column: float})
    table.loc[77, column] = value
    error = refuse(job_on(table, objective), ranks=2)
    assert all(word in error for word in words), error


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"monotone_constraints": {"z": 1}}, "'z'"),
        ({"monotone_constraints": {"kind": 1}}, "no order"),
        ({"monotone_constraints": [1, 0]}, "one for each"),
        ({"interaction_constraints": [["a", "z"]]}, "'z'"),
    ],
)
def test_a_wrong_constraint_is_refused(params, words):
    assert words in refuse(
        job_on(table_for("reg:gamma", 100), data={"features": [*FEATURES, "kind"]}, **params)
    )
