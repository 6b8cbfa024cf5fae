"""Offsets, queries, events and starting models, and LightGBM's estimators in a search."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import metrics, model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import coppice
from sample_tables import few_values

X, TARGET = few_values(1200)
GRADES = np.searchsorted([-3, 2, 6], TARGET)
QUERIES = np.arange(len(X)) % 60


def test_base_margin_is_an_offset():
    margins = np.log(np.linspace(0.1, 1, len(X)))
    model = coppice.BoostingRegressor(objective="count:poisson", n_estimators=5)
    model.fit(
        X, GRADES, base_margin=margins, eval_set=[(X[:99], GRADES[:99])], base_margin_eval_set=[margins[:99]]
    )
    once = model.predict(X, base_margin=margins)
    np.testing.assert_allclose(model.predict(X, base_margin=margins + np.log(2)), 2 * once, 1e-5)
    np.testing.assert_allclose(np.exp(model.shap_values(X, margins).sum(axis=1)), once, 1e-4)
    with pytest.raises(ValueError, match="base_margin"):
        model.predict(X)
    with pytest.raises(ValueError, match="base_margin_eval_set"):
        model.fit(X, GRADES, base_margin=margins, eval_set=[(X[:99], GRADES[:99])])


def test_several_quantiles_come_as_columns():
    model = coppice.BoostingRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], max_depth=2)
    shares = (TARGET[:, None] < model.fit(X, TARGET).predict(X)).mean(axis=0)
    np.testing.assert_allclose(shares, [0.1, 0.9], atol=0.03)


def test_a_ranker_takes_its_queries_in_three_ways(tmp_path):
    order = np.argsort(QUERIES, kind="stable")
    frame, grades, queries = pd.DataFrame(X[order]).add_prefix("c"), GRADES[order], QUERIES[order]
    ranker = coppice.BoostingRanker(n_estimators=20)
    scores = ranker.fit(frame, grades, qid=queries).predict(frame)
    assert (ranker.fit(frame, grades, group=[20] * 60).predict(frame) == scores).all()
    assert (ranker.fit(frame.assign(qid=queries), grades).predict(frame) == scores).all()
    expected = metrics.ndcg_score(2.0 ** grades.reshape(60, 20) - 1, scores.reshape(60, 20), k=10)
    ranker.save(tmp_path / "model.h5")
    assert coppice.load(tmp_path / "model.h5").score(frame, grades, queries) == pytest.approx(
        expected, abs=1e-3
    )


def test_a_search_keeps_queries_whole():
    search = coppice.GridSearchCV(xgboost.XGBRanker(n_estimators=5), {"max_depth": [1, 3]}, cv=3)
    by_count = search.fit(X, GRADES, qid=QUERIES).cv_results_["mean_test_score"]
    search.set_params(cv=model_selection.GroupKFold(3), scoring="ndcg@10")
    np.testing.assert_allclose(search.fit(X, GRADES, qid=QUERIES).cv_results_["mean_test_score"], by_count)
    assert search.best_params_ == {"max_depth": 3}


def test_survival_is_searched_by_concordance():
    seen = np.arange(len(X)) % 3 > 0
    search = coppice.GridSearchCV(
        coppice.BoostingRegressor(objective="survival:aft"), {"n_estimators": [1, 9]}
    )
    assert 0.8 < search.fit(X, np.exp(TARGET / 5), event=seen).best_score_ < 1


def test_the_engines_own_scorers_work_after_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), coppice.BoostingClassifier(n_estimators=20))
    search = coppice.GridSearchCV(pipeline, {}, scoring="recall@100", cv=2).fit(X, TARGET > 4)
    hits = (TARGET > 4)[np.argsort(-search.predict_proba(X)[:, 1])[:100]]
    assert search.score(X, TARGET > 4) == pytest.approx(hits.sum() / (TARGET > 4).sum())


def test_xgb_model_is_gone_on_from():
    first, whole = (coppice.BoostingRegressor(n_estimators=n).fit(X, TARGET) for n in (4, 7))
    rest = coppice.BoostingRegressor(n_estimators=3).fit(X, TARGET, xgb_model=first)
    np.testing.assert_allclose(rest.predict(X), whole.predict(X), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_lightgbms_estimators_keep_their_meaning(classes):
    estimator = lightgbm.LGBMClassifier(n_estimators=5, subsample=0.1, verbose=-1, n_jobs=1)
    grid = {"num_leaves": [3, 8], "min_data_in_leaf": [10, 150]}
    ours, theirs = (
        kind(estimator, grid, cv=2, scoring="neg_log_loss").fit(X, np.minimum(GRADES, classes - 1))
        for kind in (coppice.GridSearchCV, model_selection.GridSearchCV)
    )
    np.testing.assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], 0.02
    )


def two_columns():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    return X, X.a + X.b


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror"])
def test_going_on_keeps_a_monotone_constraint_or_is_refused(objective):
    X, y = two_columns()

    def model(constraints):
        return coppice.BoostingRegressor(
            n_estimators=20, objective=objective, monotone_constraints=constraints
        )

    first = model({"b": -1}).fit(X, y)
    line = pd.DataFrame({"a": 0.0, "b": np.linspace(-2, 2, 50)})
    assert np.diff(model({"b": -1}).fit(X[["b", "a"]], y, xgb_model=first).predict(line)).max() <= 0
    with pytest.raises(ValueError, match="another order"):
        model((-1, 0)).fit(X[["b", "a"]], y, xgb_model=first)
    with pytest.raises(ValueError, match="not trained with the monotone constraint on 'b'"):
        model({"b": -1}).fit(X, y, xgb_model=model(None).fit(X, y))


def test_a_search_predicts_and_scores_with_an_offset():
    X, y = two_columns()
    offset, counts = X.a.to_numpy(), np.exp(y)
    search = coppice.GridSearchCV(
        coppice.BoostingRegressor(objective="count:poisson"), {"max_depth": [2]}, cv=2
    )
    predicted = search.fit(X, counts, base_margin=offset).predict(X, base_margin=offset)
    assert search.score(X, counts, base_margin=offset) == pytest.approx(metrics.r2_score(counts, predicted))


def test_several_quantiles_are_scored_by_their_pinball_loss():
    X, y = two_columns()
    model = coppice.BoostingRegressor(
        n_estimators=5, objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]
    )
    search = coppice.GridSearchCV(model, {"max_depth": [2]}, cv=2).fit(X, y)
    low, high = search.predict(X).T
    loss = (metrics.mean_pinball_loss(y, low, alpha=0.1) + metrics.mean_pinball_loss(y, high, alpha=0.9)) / 2
    assert search.score(X, y) == search.best_estimator_.score(X, y) == pytest.approx(-loss, 1e-5)
