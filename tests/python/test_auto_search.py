"""AutoSearchCV is the program's strategy: auto."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import stats

import coppice
from program import run
from sample_tables import few_values


def rows():
    x, target = few_values(2100)
    return pd.DataFrame(x, columns=list("abcde")), target


def test_it_gives_the_programs_model():
    X, y = rows()
    search = coppice.AutoSearchCV(coppice.BoostingRegressor(), None, 5).fit(X, y)
    X.assign(y=y).to_parquet("t.parquet")
    summary = run({"data": {"train": "t.parquet"}, "search": {"strategy": "auto", "n_iter": 5}}).summary
    assert search.best_estimator_.model_digest_ == summary["model_digest"]
    assert (search.n_iter_, search.best_score_) == (5, summary["best_score"])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    assert search.score(X, y) == pytest.approx(-np.sqrt(np.mean((search.predict(X) - y) ** 2)))


def test_an_estimators_own_settings_and_the_users_ranges_bind():
    X, y = rows()
    ranges = {"reg_lambda": stats.loguniform(5, 50)}
    search = coppice.AutoSearchCV(
        xgboost.XGBClassifier(max_depth=2), None, 5, param_distributions=ranges, threshold={"maximize": "f1"}
    ).fit(X, y > 3)
    assert all(5 <= trial["reg_lambda"] <= 50 for trial in search.cv_results_["params"])
    assert "max_depth" not in search.best_params_
    assert search.best_estimator_.max_depth == 2
    assert (search.predict(X) == (y > 3)).mean() > 0.85


@pytest.mark.parametrize("kind", [coppice.BoostingRegressor, xgboost.XGBRegressor])
def test_a_value_that_is_set_stays_even_if_it_is_the_default(kind):
    search = coppice.AutoSearchCV(kind(learning_rate=0.3, reg_lambda=1), None, 3).fit(*rows())
    assert not {"learning_rate", "reg_lambda"} & set(search.best_params_)


def test_lightgbms_defaults_are_searched():
    search = coppice.AutoSearchCV(lightgbm.LGBMRegressor(reg_lambda=3.0), None, 3).fit(*rows())
    assert {"learning_rate", "max_leaves", "subsample"} <= set(search.best_params_)
    assert "reg_lambda" not in search.best_params_


def test_shap_values_of_category_statistics_have_names():
    X, y = rows()
    X = X.assign(p=(X.a > 0).map(str), q=(X.b * 3).round().map(str))
    model = coppice.BoostingRegressor(n_estimators=5, category_statistics="pairs").fit(X, y)
    values = model.shap_values(X)
    assert values.shape[1] - 1 == len(model.encoded_names_) > X.shape[1]
    np.testing.assert_allclose(values.sum(axis=1), model.predict(X), atol=1e-3)
