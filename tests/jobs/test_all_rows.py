"""Training uses every row and value that it was given, and none from the future."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import sample_tables
import searches
from program import Results, coppice, run

STOPS = {"n_estimators": 80, "learning_rate": 0.5, "max_depth": 4, "early_stopping_rounds": 4}


def saved(path="d.parquet", **columns):
    pd.DataFrame(columns).to_parquet(path)
    return path


def job_on(train, data=None, search=None, model_type="boosting", **params):
    job = sample_tables.one_fit(train, model_type, **params)
    job["data"] |= data or {}
    return job | ({"search": search} if search else {})


@pytest.fixture
def shocks():
    """Accounts open on any day and stay. The label is the day's shock, which nothing can foretell."""
    rng = np.random.default_rng(1)
    account, day = np.array([(a, d) for a in range(240) for d in range(a // 3, 80)]).T
    y = rng.normal(size=80)[day] + rng.normal(0, 0.05, len(day))
    return {"account": account, "t": day, "day": day, "shop": account % 2, "y": y}


@pytest.mark.parametrize("more", [{}, {"for_each": "shop"}])
def test_no_fitted_row_is_as_late_as_a_test_row(shocks, more):
    data = {"time": "t", "group": "account", "features": "day", "test_size": 0.2, "keep": ["t"], **more}
    results = run(job_on(saved(**shocks), data, n_estimators=20), ranks=2)
    for shop, folder in enumerate([results.folder / "0", results.folder / "1"] if more else [results.folder]):
        search = Results(folder, "")
        days = shocks["t"][shocks["shop"] == shop] if more else shocks["t"]
        rows = search.summary["rows"]
        assert rows["train"] == (days < search.csv("test_predictions").t.min()).sum()
        assert rows["train"] + rows["test"] + rows["left_out"] == len(days)
        assert search.summary["test_scores"]["r2"] < 0.05


def test_early_stopping_watches_nothing_that_it_has_been_told(shocks):
    data = {"time": "t", "group": "account", "features": "day"}
    last = run(job_on(saved(**shocks), data, **STOPS)).csv("history").iloc[-1]
    assert last.validation_rmse > 0.7 > last.train_rmse


@pytest.mark.parametrize(
    ("data", "search"),
    [({}, None), ({"time": "id"}, {"cv": 2}), ({"group": "g"}, {"cv": 2}), ({"test_size": 0.2}, {"cv": 2})],
)
def test_the_final_fit_takes_all_training_rows_for_the_best_rounds(data, search):
    train = sample_tables.save("d.h5", **searches.columns(600), g=np.arange(600) % 50)
    if "time" in data:
        columns = searches.columns(600)
        train = sample_tables.save("d.h5", **columns | {"id": np.random.default_rng(0).permutation(600)})
    stopped = run(job_on(train, data, search, **STOPS), ranks=2)
    rounds = stopped.summary["best_iteration"] + 1
    watched = stopped.csv("history").validation_logloss
    assert (watched.argmin() + 1, len(watched)) == (rounds, rounds + 4)
    plain = run(job_on(train, data, **STOPS | {"n_estimators": rounds, "early_stopping_rounds": 0}))
    for key in ("model_digest", "test_scores"):
        assert stopped.summary[key] == plain.summary[key]
    if search is None:
        assert stopped.summary["trees_grown"] == len(watched) + rounds


@pytest.mark.parametrize(
    ("kind", "scorer", "function"),
    [
        ("binary", "roc_auc", metrics.roc_auc_score),
        ("binary", "average_precision", metrics.average_precision_score),
        ("regression", "neg_mean_absolute_error", lambda *both: -metrics.mean_absolute_error(*both)),
    ],
)
def test_early_stopping_follows_the_scorer_that_picks_the_winner(kind, scorer, function):
    watched = sample_tables.make(kind, 300, seed=1)
    data = {"validation": sample_tables.save("v.h5", **watched)}
    train = sample_tables.save("d.h5", **sample_tables.make(kind, 500))
    results = run(job_on(train, data, {"cv": 2, "scoring": scorer}, **STOPS))
    history = results.csv("history")[f"validation_{scorer}"]
    assert history.argmax() == results.summary["best_iteration"] == len(history) - 5
    assert history.max() == pytest.approx(
        function(watched["y"], results.predict("v.h5").iloc[:, -1]), abs=1e-6
    )
    assert run(results.folder / "job.yaml").bits() == results.bits()


def test_early_stopping_follows_the_loss_for_predicted_classes_and_eval_metric_always():
    train = sample_tables.save("d.h5", **sample_tables.make("binary", 500))

    def stopped(scoring, **params):
        results = run(job_on(train, search={"cv": 2, "scoring": scoring}, **STOPS, **params))
        return results.bits()["history.csv"], results.csv("cv_results").mean_rounds.item()

    assert stopped("f1") == stopped("neg_log_loss") == stopped("roc_auc", eval_metric="logloss")


def test_early_stopping_follows_the_loss_where_the_watched_rows_lack_a_class():
    t = np.arange(600)
    train = saved(t=t, x=t % 7, y=(t % 7 == 0) & (t < 520))
    results = run(job_on(train, {"time": "t"}, {"cv": 2, "scoring": "roc_auc"}, **STOPS))
    assert list(results.csv("history")) == ["round", "train_logloss", "validation_logloss"]


@pytest.mark.parametrize("usual", [0, np.nan, 5])
def test_a_feature_that_is_too_rare_for_the_bin_sample_is_learnt(usual):
    rng = np.random.default_rng(0)
    x = np.full((1_500_000, 1), usual, "float32")
    rare = rng.choice(len(x), 300, replace=False)
    x[rare, 0] = 5 + rng.uniform(-1, 1, 300)
    y = np.zeros(len(x), "float32")
    y[rare] = 10 + 100 * np.abs(x[rare, 0] - 5)
    train = sample_tables.save("d.h5", X=x, y=y)
    results = run(job_on(train, model_type="forest", n_estimators=1, bootstrap=False), ranks=2)
    errors = np.abs(results.predict(sample_tables.save("rare.h5", X=x[rare])).prediction - y[rare])
    assert errors.mean() < 0.4  # the two dozen values of the sample give ten times that
    assert errors.max() < 5


def error_on_the_others(model_type, targets=(), weights=(), **params):
    """The first rows get these targets and weights, and a feature tells them from the others."""
    if "max_depth" in params:  # any tree spends a level on setting each apart
        params["max_depth"] += len(set(targets))
    x, clean = sample_tables.few_values(rows=1500)
    y, w = clean.copy(), np.ones(len(x), "float32")
    y[: len(targets)], w[: len(weights)] = targets, weights
    odd = max(len(targets), len(weights))
    x[:odd, 4] = 50 + np.arange(odd) % 20
    train = sample_tables.save("d.h5", X=x, y=y, w=w)
    results = run(job_on(train, {"weight": "w"} if len(weights) else {}, None, model_type, **params))
    return np.median(np.abs(results.predict(train).prediction - clean)[odd:])


OUTLIERS = {
    "one": {"targets": [1e12]},
    "several": {"targets": [1e7, -1e12, 1e18, 1e30]},
    "most": {"targets": [9.99e14] * 900},
    "a weight": {"weights": [1e15]},
    "weights": {"weights": [1e9, 1e12, 1e20]},
}


@pytest.mark.parametrize("outliers", OUTLIERS)
@pytest.mark.parametrize("params", [{}, {"bootstrap": False, "min_samples_leaf": 1, "max_depth": 9}])
def test_outliers_do_not_blind_a_forest(outliers, params):
    params = params | {"n_estimators": 10}
    without = error_on_the_others("forest", **params)
    assert error_on_the_others("forest", **OUTLIERS[outliers], **params) < 1.5 * without


@pytest.mark.parametrize("outliers", ["one", "several", "a weight", "weights"])
def test_outliers_do_not_blind_boosting(outliers):
    without = error_on_the_others("boosting", n_estimators=20, max_depth=6)
    assert error_on_the_others("boosting", **OUTLIERS[outliers], n_estimators=20, max_depth=6) < 1.5 * without


@pytest.mark.parametrize("model_type", ["boosting", "forest"])
def test_a_huge_weight_does_not_blind_a_classifier(model_type):
    columns = sample_tables.make("binary", 1000)
    columns["w"] = np.where(np.arange(1000) == 3, 1e14, 1)
    results = run(
        job_on(sample_tables.save("d.h5", **columns), {"weight": "w"}, None, model_type, n_estimators=20)
    )
    assert (results.predict("d.h5").prediction == columns["y"]).mean() > 0.95


def said(results, words):
    places = [
        results.log,
        " ".join(results.summary["warnings"]),
        (results.folder / "report.html").read_text(),
    ]
    found = {words in text for text in places}
    assert len(found) == 1
    return found.pop()


@pytest.mark.parametrize(
    ("model_type", "limit"), [("boosting", "min_child_weight"), ("forest", "min_samples_leaf")]
)
def test_a_model_without_a_split_says_so(model_type, limit):
    train = sample_tables.save("d.h5", **sample_tables.make("binary", 200))
    assert said(run(job_on(train, model_type=model_type, n_estimators=2, **{limit: 500})), "no split")
    assert not said(run(job_on(train, model_type=model_type, n_estimators=2)), "no split")


def test_a_winner_that_is_no_better_than_the_commonest_class_says_so():
    rng = np.random.default_rng(0)
    y = np.where(rng.random(900) < 0.1, "fraud", "fine")
    train = saved(noise=rng.random(900), signal=y == "fraud", y=y)

    def search(feature, **more):
        return run(
            job_on(train, {"features": feature}, {"cv": 3, **more}, n_estimators=9, max_depth=2), ranks=2
        )

    assert said(search("noise"), "commonest class, 'fine'")
    assert not said(search("signal"), "commonest class")
    assert not said(search("noise", scoring="neg_log_loss"), "commonest class")


def test_prices_are_a_regression_and_the_log_says_why():
    x = np.arange(200)
    results = run(job_on(saved(x=x, y=90_000 + 50 * x * x), n_estimators=2))
    assert results.summary["task"] == "regression"
    assert "too scattered to be classes" in results.log


def test_run_shows_the_columns_as_plan_does():
    rows = np.arange(60)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows, "D")
    table = pd.DataFrame({"id": rows, "day": days, "town": ["a", "b", "c"] * 20, "w": 1, "y": rows % 2})
    table.to_csv("d.csv", index=False)
    results = run(job_on("d.csv", {"drop": "id", "weight": "w"}, n_estimators=1), ranks=2)
    planned, _ = coppice("plan", results.folder / "job.yaml")
    columns = planned[planned.index("Columns") :].split("\n\n")[0]
    assert [line.split()[-1] for line in columns.splitlines()[2:]] == [
        "unused",
        "feature",
        "feature",
        "weight",
        "label",
    ]
    assert results.log.count(columns) == 1
