"""The real XGBoost, Treelite and SHAP read exported models, and predict what coppice does."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import treelite
import xgboost

from mixed_table import KINDS, TASKS, Exported, doc_snippets, mixed_job
from program import ROOT, coppice, run

FIXTURES = ROOT / "tests/model"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("task", TASKS)
def test_xgboost_and_treelite_predict_the_same(task, kind):
    model = Exported(task, kind)
    ours = model.fitted.predict(model.new)[model.columns].to_numpy()
    served = treelite.frontend.load_xgboost_model("model.json")
    for theirs in (
        model.booster.predict(model.matrix()),
        np.array([model.booster.predict(model.matrix([row])) for row in range(len(ours))]),
        np.array([model.booster.inplace_predict(model.x[[row]]) for row in range(len(ours))]),
        treelite.gtil.predict(served, model.x),
    ):
        np.testing.assert_allclose(theirs.reshape(ours.shape), ours, rtol=2e-6, atol=2e-7)
    assert model.booster.feature_names == ["town", "size_m__", "zip", "size_m_", "tier__b>"]


# The values are worked by hand in tests/model/sample_models.h.
def test_a_value_at_a_threshold_goes_left_and_the_positive_class_is_named():
    printed, _ = coppice("export", FIXTURES / "format1_boosting.h5", "--output", "model.json", ranks=2)
    assert printed.count("probability of the class 'no'") == 1
    assert "-999" in printed
    booster = xgboost.Booster(model_file="model.json")
    above_one, largest = np.nextafter(np.float32(1), np.float32(2)), np.finfo("float32").max
    x = np.array([[1, 0], [above_one, 2.5], [2, largest], [np.nan, -largest], [2, np.nan]], "float32")
    assert list(booster.inplace_predict(x, predict_type="margin")) == [-0.375, 0.875, 2.625, -0.375, 10.5]
    assert json.loads(booster.attr("coppice")) == {
        "features": ["a", "größe"],
        "categories": {},
        "missing": [-999],
        "label": "y",
        "classes": ["no", "yes"],
        "positive_class": "no",
        "threshold": 0.25,
    }


def test_category_codes_are_given_for_any_text():
    coppice("export", FIXTURES / "format2_categories.h5", "--output", "model.json")
    assert json.loads(xgboost.Booster(model_file="model.json").attr("coppice"))["categories"] == {
        "town": {"": 0, "Bern": 1, "a\0b": 2, "Åre": 2},
        "zip": {"100": 0, "20": 1, "3": 2},
    }


def test_the_manuals_snippets_run():
    job = mixed_job("binary", "boosting", "loans.parquet")
    job["model"]["params"] = {}
    fitted = run(job | {"search": {"grid": {"max_depth": [2, 4], "n_estimators": [2, 3]}, "cv": 2}})
    shutil.copytree(fitted.folder, "runs/loans")
    coppice("export", "runs/loans", "--output", "model.json")
    coppice("predict", "runs/loans", "loans.parquet", "--output", "explained.parquet", "--shap")
    names = {}
    for snippet in doc_snippets():
        exec(snippet, names)
    ours = pd.read_parquet("explained.parquet")
    np.testing.assert_allclose(names["predictions"], ours.proba_bad, atol=1e-6)
    np.testing.assert_allclose(names["served"].ravel(), ours.proba_bad, atol=1e-6)
    np.testing.assert_allclose(names["shap_values"], ours.filter(like="shap_").iloc[:, :-1], atol=1e-5)
    assert names["best"].mean_test_score == pytest.approx(fitted.summary["best_score"])
    assert names["scores"].shape == (2, 2)


@pytest.mark.parametrize(
    ("model", "output", "words"),
    [
        ("model.h5", "link.json", "would replace"),
        ("model.h5", "model.h5", "ends in .json"),
        ("model.h5", "folder.json", "not a plain file"),
        ("model.h5", "absent/model.json", "cannot write"),
        ("cut.h5", "earlier.json", "damaged"),
        ("searches", "earlier.json", "one of its subfolders"),
    ],
)
def test_a_refusal_changes_no_file(model, output, words):
    shutil.copy(FIXTURES / "format2_categories.h5", "model.h5")
    Path("cut.h5").write_bytes(Path("model.h5").read_bytes()[:-200])
    Path("link.json").symlink_to("model.h5")
    Path("earlier.json").write_text("{}")
    Path("folder.json").mkdir()
    Path("searches").mkdir()
    Path("searches/searches.csv").touch()

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    assert words in coppice("export", model, "--output", output, status=2)[1]
    assert files() == before
