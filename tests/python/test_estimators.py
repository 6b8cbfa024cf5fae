"""The estimators among scikit-learn's tools, and against the program."""

import inspect
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestRegressor, StackingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_validate
from sklearn.utils.estimator_checks import parametrize_with_checks

import coppice
import program
from frames import every_type, numbers

KINDS = [
    coppice.BoostingClassifier,
    coppice.BoostingRegressor,
    coppice.ForestClassifier,
    coppice.ForestRegressor,
]
REPEATED_ROWS = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")],
    "bins and draws go by rows, not by their weights",
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [kind(n_estimators=10) for kind in KINDS], expected_failed_checks=lambda _: REPEATED_ROWS
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_signatures_and_docstrings_follow_the_parameter_table():
    defined = json.loads((program.COPPICE.parent / "job.schema.json").read_text())["definitions"]
    for kind in KINDS:
        prefix = "boosting." if "Boosting" in kind.__name__ else "forest."
        table = {name.removeprefix(prefix): row for name, row in defined.items() if name.startswith(prefix)}
        assert set(inspect.signature(kind).parameters) == {*table, "n_jobs", "device", "aliases"}
        for name, row in table.items():
            assert getattr(kind(), name) == (None if prefix == "boosting." else row.get("default"))
            assert re.search(rf"{name} : .*, default={re.escape(repr(row.get('default')))}\n", kind.__doc__)
        assert table["max_bin"]["description"] in kind.__doc__


def test_aliases_and_pasted_parameters_work_and_unknown_ones_are_named():
    X, y = numbers()
    expected = coppice.BoostingClassifier(learning_rate=0.1, reg_lambda=3).fit(X, y).model_digest_
    pasted = xgboost.XGBClassifier(eta=0.1, tree_method="hist", n_jobs=-1, **{"lambda": 3}).get_params()
    assert clone(coppice.BoostingClassifier(**pasted)).fit(X, y).model_digest_ == expected
    for params, named in [
        ({"max_dept": 2}, "^unknown boosting parameter 'max_dept'.*max_depth"),
        ({"subsample": 2}, "subsample"),
        ({"eta": 0.1, "learning_rate": 0.2}, "two names"),
        ({"booster": "dart"}, "booster"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"objective": len}, "objective"),
    ]:
        with pytest.raises((TypeError, ValueError), match=named):
            coppice.BoostingClassifier().set_params(**params).fit(X, y)


@pytest.mark.parametrize(
    "names",
    [
        [7, -2],
        [True, False],
        [1.0, 2.0, 1e20],
        ["Yes", "no"],
        ["10", "9", "09"],
        ["a", "a ", ""],
        ["TRUE", "false"],
        ["2024-02-01", "2024-01-01", "NA"],
    ],
)
def test_any_classes_come_back_as_they_were_given(names):
    X, codes = numbers(classes=len(names))
    y = pd.Series(names)[codes].to_numpy()
    order = np.unique(y, return_inverse=True)[1]
    model, plain = (coppice.ForestClassifier(n_estimators=5).fit(X, labels) for labels in (y, order))
    assert list(model.classes_) == sorted(names)
    assert (model.predict_proba(X) == plain.predict_proba(X)).all()
    assert (model.predict(X) == model.classes_[plain.predict(X)]).all()


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_label_is_refused(gap):
    X, y = numbers()
    for labels in (np.array(["a", "b"], object)[y], y.astype(object)):
        labels[3] = gap
        with pytest.raises(ValueError, match=r"missing|NaN"):
            coppice.BoostingClassifier().fit(X, labels)


def test_class_weights_go_by_the_classes_of_y():
    X, y = numbers()
    weighted = coppice.ForestClassifier(max_depth=2, class_weight={False: 1, True: 50}).fit(X, y == 1)
    assert weighted.predict(X).mean() > 0.95
    with pytest.raises(ValueError, match="class 2"):
        coppice.ForestClassifier(class_weight={2: 1}).fit(X, y)


def test_each_eval_set_gets_its_curve_and_the_last_one_stops_the_fit():
    X, y = numbers(900)
    train, other, watched = ((X[start::3], y[start::3]) for start in range(3))
    model = coppice.BoostingClassifier(early_stopping_rounds=3, eval_metric=["auc", "logloss"])
    curves = model.fit(*train, eval_set=[train, other, watched]).evals_result()
    losses = curves["validation_2"]["logloss"]
    assert np.argmin(losses) == model.best_iteration == len(losses) - 4
    assert model.best_score == min(losses)
    for (rows, labels), own in zip((train, other, watched), curves.values(), strict=True):
        assert len(own["auc"]) == len(losses)
        assert own["logloss"][model.best_iteration] == pytest.approx(
            log_loss(labels, model.predict_proba(rows))
        )
    assert not hasattr(model.set_params(early_stopping_rounds=None).fit(*train), "best_iteration")


def test_importances_are_the_peers():
    X, y = numbers(2000, classes=0)
    for ours, theirs in [
        (coppice.BoostingRegressor(n_estimators=5), xgboost.XGBRegressor(n_estimators=5)),
        (coppice.ForestRegressor(max_depth=5), RandomForestRegressor(max_depth=5, random_state=0)),
    ]:
        np.testing.assert_allclose(
            ours.fit(X, y).feature_importances_, theirs.fit(X, y).feature_importances_, atol=0.01
        )


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_shap_values_add_up_and_the_export_agrees(classes):
    X, _ = every_type()
    y = numbers(len(X), classes)[1]
    model = KINDS[classes == 0](n_estimators=5).fit(X, y)
    margins = model.predict(X, output_margin=True)
    np.testing.assert_allclose(model.shap_values(X).sum(axis=-1), margins, atol=1e-5)
    exported = model.to_xgboost().inplace_predict(
        model.encode(X), predict_type="margin", validate_features=False
    )
    np.testing.assert_allclose(exported, margins, atol=1e-5)


def test_a_model_is_saved_loaded_and_pickled():
    X, y = every_type()
    model = coppice.ForestClassifier(n_estimators=4, oob_score=False, max_depth=5).fit(X, y)
    model.save("model.h5")
    for copy in (coppice.load("model.h5"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.n_estimators, copy.max_depth) == (coppice.ForestClassifier, 4, 5)
        assert (copy.predict(X) == model.predict(X)).all()
        assert clone(copy).fit(X, y).model_digest_ == model.model_digest_
    X.to_parquet("t.parquet")
    assert list(program.Results(Path("model.h5"), "").predict("t.parquet").prediction) == list(
        model.predict(X)
    )
    with pytest.raises(FileNotFoundError):
        coppice.load("nothing.h5")
    with pytest.raises(ValueError, match=r"t\.parquet"):
        coppice.load("t.parquet")


def test_a_loaded_search_has_the_winners_parameters_and_the_jobs_threshold():
    X, y = numbers()
    pd.DataFrame(X).add_prefix("c").assign(y=np.array(["good", "bad"])[y]).to_csv("t.csv", index=False)
    job = {"data": {"train": "t.csv", "positive_label": "bad"}, "model": {"threshold": 0.9}}
    results = program.run(job | {"search": {"grid": {"eta": [0, 0.1]}}})
    model = coppice.load(results.folder)
    assert model.get_params()["eta"] == 0.1
    assert list(model.predict(X)) == list(results.predict("t.csv").prediction)
    assert clone(model).fit(X, y).score(X, y) > 0.7


def test_models_of_earlier_releases_load():
    kept = program.ROOT / "tests/jobs/earlier_models/2"
    row = np.arange(60) % 6
    rows = pd.DataFrame({"v": row, "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(row * 40, unit="D")})
    predicted = coppice.load(kept / "numbers.h5").predict(rows.assign(town=list("abcdef") * 10))
    np.testing.assert_allclose(predicted, pd.read_csv(kept / "numbers.csv").prediction, rtol=1e-7)
    with pytest.raises(ValueError, match="after_sql"):
        coppice.load(kept / "sql.h5")
    predicted = coppice.load(kept / "sql.h5", after_sql=True).predict(5 - rows[["v"]])
    np.testing.assert_allclose(predicted, pd.read_csv(kept / "sql.csv").prediction, rtol=1e-7)


def test_scikit_learns_tools_take_them():
    X, y = numbers(600)
    model = coppice.BoostingClassifier(n_estimators=10)
    stack = StackingClassifier([("a", model), ("b", coppice.ForestClassifier(n_estimators=10))], n_jobs=2)
    assert stack.fit(X, y).score(X, y) > 0.75
    assert CalibratedClassifierCV(model).fit(X, y).score(X, y) > 0.75
    model.fit(X, y)
    assert permutation_importance(model, X, y, random_state=0).importances_mean.argmax() in (0, 1)
    assert (np.diff(partial_dependence(model, X, [0])["average"][0]) > 0).all()
    with sklearn.config_context(enable_metadata_routing=True):
        routed = model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        found = cross_validate(routed, X, y, params={"sample_weight": y + 1e-4}, return_estimator=True)
    assert found["estimator"][0].predict(X).all()


def test_threads_fit_and_predict_at_once():
    X, y = numbers(2000)
    shared = coppice.ForestClassifier(n_estimators=10).fit(X, y)

    def work(_):
        return clone(shared).fit(X, y).model_digest_, shared.predict_proba(X).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(8))) == {work(0)}
