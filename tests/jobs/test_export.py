"""The real XGBoost, Treelite and SHAP read exported models, and predict what coppice does."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import treelite
import xgboost
from scipy import sparse

from mixed_table import KINDS, TASKS, Exported, doc_snippets, mixed_job
from program import ROOT, coppice, run

FIXTURES = ROOT / "tests/model"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("task", TASKS)
def test_xgboost_and_treelite_predict_the_same(task, kind):
    model = Exported(task, kind)
    ours = model.fitted.predict(model.new)[model.columns].to_numpy()
    coppice("export", model.fitted.folder, "--treelite", "--output", "served.json")
    served = treelite.frontend.load_xgboost_model("served.json")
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


def exported(job):
    fitted = run(job)
    coppice("export", fitted.folder, "--output", "model.json")
    return fitted, xgboost.Booster(model_file="model.json")


def assert_encoded_rows_agree(fitted, booster, path):
    coppice("encode", fitted.folder, path, "--output", "encoded.csv", ranks=2)
    encoded = pd.read_csv("encoded.csv", float_precision="round_trip")
    assert list(encoded) == booster.feature_names
    theirs = booster.predict(xgboost.DMatrix(encoded))
    np.testing.assert_allclose(theirs, fitted.predict(path).prediction, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("max_bin", [256, 8])
def test_pandas_categories_are_read_by_value_even_if_they_share_a_code(max_bin):
    rng = np.random.default_rng(0)
    shop, tier = rng.zipf(1.3, 3000) % 400, rng.choice([-5, 2, 10, 100, 7], 3000)
    table = pd.DataFrame({"shop": [f"s{i}" for i in shop], "tier": pd.Categorical(tier)})
    table.assign(y=np.sin(shop) + tier % 3 + (shop > 50)).to_parquet("t.parquet")
    params = {"n_estimators": 5, "max_bin": max_bin}
    fitted, booster = exported({"data": {"train": "t.parquet"}, "model": {"params": params}})
    ours = fitted.predict("t.parquet").prediction
    for rows in (slice(None), slice(7, 8), slice(100, 110)):
        frame = table[rows].astype({"tier": "int64"}).astype("category")
        np.testing.assert_allclose(booster.inplace_predict(frame), ours[rows], atol=1e-5)
    assert_encoded_rows_agree(fitted, booster, "t.parquet")


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_sparse_rows_takes_sparse_rows(kind):
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 4, (400, 5)) * (rng.random((400, 5)) < 0.4)

    def save(path, values):
        rows = (" ".join(f"{i}:{v}" for i, v in enumerate(row) if v) for row in values)
        Path(path).write_text("".join(f"{y} {row}\n" for y, row in zip(np.sin(x).sum(1), rows, strict=True)))
        return path

    job = {
        "data": {"train": save("t.svm", x), "missing": [-9]},
        "model": {"type": kind, "params": {"n_estimators": 4}},
    }
    fitted, booster = exported(job)
    theirs = booster.inplace_predict(sparse.csr_matrix(x))
    np.testing.assert_allclose(theirs, fitted.predict("t.svm").prediction, atol=1e-5)
    save("gaps.svm", np.where(rng.random(x.shape) < 0.2, -9, x))
    if kind == "boosting":  # which sends a missing value one way, where a forest sends it to the larger child
        assert_encoded_rows_agree(fitted, booster, "gaps.svm")
    else:
        refusal = coppice("encode", fitted.folder, "gaps.svm", "--output", "e.csv", status=2)[1]
        assert "is missing in some row" in refusal

    # Where training learnt its own ways for missing values, XGBoost cannot tell them from absent ones.
    fitted, booster = exported(job | {"data": {"train": "gaps.svm", "missing": [-9]}})
    assert "f0_with_zeros" in booster.feature_names
    assert_encoded_rows_agree(fitted, booster, "gaps.svm")


def test_a_feature_whose_numbers_change_has_another_name():
    steps = np.arange(80) % 8
    table = pd.DataFrame(
        {"id": 10**12 + steps, "wait": pd.to_timedelta(steps // 2, unit="h"), "id_from_origin": 0}
    )
    table.assign(y=steps * 1.5).to_parquet("t.parquet")
    fitted, booster = exported({"data": {"train": "t.parquet"}})
    about = json.loads(booster.attr("coppice"))
    assert booster.feature_names == about["features"] == ["id_from_origin_", "wait_in_days", "id_from_origin"]
    assert about["origins"] == {"id": 10**12}
    with pytest.raises(ValueError, match="feature_names"):
        booster.inplace_predict(table.astype("int64"))
    assert_encoded_rows_agree(fitted, booster, "t.parquet")


def test_the_manuals_snippets_run():
    job = mixed_job("binary", "boosting", "loans.parquet")
    job["model"]["params"] = {}
    fitted = run(job | {"search": {"grid": {"max_depth": [2, 4], "n_estimators": [2, 3]}, "cv": 2}})
    shutil.copytree(fitted.folder, "runs/loans")
    coppice("export", "runs/loans", "--output", "model.json")
    coppice("export", "runs/loans", "--treelite", "--output", "served.json")
    coppice("encode", "runs/loans", "loans.parquet", "--output", "encoded.parquet")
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
