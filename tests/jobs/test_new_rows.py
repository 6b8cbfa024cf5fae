"""New rows mean what the training rows meant, or they are refused."""

import json
import unicodedata
from datetime import date, time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from program import coppice, refuse, run

DAYS = pd.to_datetime(["2021-06-01", "2022-01-15", "2022-11-30", "2024-02-29"])
SPANS = pd.to_timedelta([-2, 1, 36, 5000], unit="h")
CLOCKS = [time(0, 30), time(9), time(12, 0, 1), time(23, 59)]


def save(path, **columns):
    table = pd.DataFrame(columns)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".csv"):
        table.to_csv(path, index=False)
    elif path.endswith(".h5"):
        table.to_hdf(path, key="rows", format="table")
    else:
        table.to_parquet(path)
    return path


def steps(count):
    return 8.5 * np.arange(count)


def job_on(train, **data):
    params = {"n_estimators": 2, "learning_rate": 1, "reg_lambda": 0}
    return {"data": {"train": train} | data, "model": {"params": params}}


def learn(values, path="train.parquet", **data):
    """A model that gives each of the values its step."""
    column = pd.concat([pd.Series(values)] * 5, ignore_index=True)
    return run(job_on(save(path, v=column, y=np.tile(steps(len(values)), 5)), **data))


def assert_steps(model, path, ranks=1):
    predicted = model.predict(path, ranks).prediction
    np.testing.assert_allclose(predicted, steps(len(predicted)), atol=1e-3)


def refusal(model, *arguments):
    return coppice("predict", model.folder, *arguments, "--output", "p.csv", status=2)[1]


def origins(model):
    with h5py.File(model.folder / "model.h5") as file:
        return list(file["inputs/origins"])


def test_a_duration_is_the_same_in_any_unit_and_form():
    model = learn(SPANS.as_unit("ms"))
    for path in ("new.parquet", "new.h5", "new.csv"):
        assert_steps(model, save(path, v=SPANS.as_unit("ns")))
    for part, unit in enumerate(["s", "ns", "us", "ms", "s"]):
        save(f"parts/{part}.parquet", v=SPANS.as_unit(unit), y=steps(4))
    assert run(job_on("parts"), ranks=2).bits() == model.bits()


def test_a_label_and_test_rows_in_other_units_agree():
    save("train.parquet", v=[0, 1, 2, 3] * 5, y=np.tile(SPANS.as_unit("ns"), 5))
    save("test.parquet", v=[0, 1, 2, 3], y=SPANS.as_unit("s"))
    assert run(job_on("train.parquet", test="test.parquet")).summary["test_scores"]["r2"] > 0.9999


@pytest.mark.parametrize("path", ["new.csv", "new.parquet", "new.h5"])
def test_a_date_is_the_same_as_text_or_timestamp(path):
    model = learn([day.date() for day in DAYS])
    assert_steps(model, save(path, v=DAYS.as_unit("s")))
    assert_steps(model, save("text-" + path, v=DAYS.strftime(" %Y-%m-%dT%H:%M:%S")))


@pytest.mark.parametrize(
    ("trained", "given", "words"),
    [
        (DAYS, [44348, 44576], "numbers there, but dates in training"),
        ([1, 2, 3], DAYS, "dates there, but numbers in training"),
        (SPANS, [1, 2], "numbers there, but durations in training"),
        ([1, 2, 3], SPANS, "durations there, but numbers in training"),
        (DAYS, CLOCKS, "times of day there, but dates in training"),
        (DAYS, ["01/02/2022"], "text there, but dates in training"),
        (["7", "A"], DAYS, "dates there, but text in training"),
    ],
)
def test_another_kind_is_refused_by_name(trained, given, words):
    assert f"'v' is {words}" in refusal(learn(trained), save("new.parquet", v=given))
    test = save("test.parquet", v=given, y=1.5)
    assert f"'v' is {words}" in refuse(job_on("train.parquet", test=test), ranks=2)


@pytest.mark.parametrize(
    "values",
    [
        pd.Timestamp("2031-05-05 08:00") + pd.to_timedelta([0, 1, 2, 3000], unit="ms"),
        pd.to_datetime(["2020-01-01 00:00:00", "2024-07-01 10:00:00", "2024-07-01 10:00:01"]),
        10**9 + np.arange(4),
        -(2**60) + np.arange(4),
        [0, 1.7e9, 1.7e9 + 1, 1.7e9 + 2],
        4.5e6 + np.arange(4) / 100,
        47.6 + np.arange(60) * 1e-7,
    ],
)
def test_values_that_float32_would_merge_stay_apart(values):
    model = learn(values)
    assert origins(model) != [0]
    assert_steps(model, save("new.csv", v=values), ranks=2)
    test = save("test.csv", v=values, y=steps(len(values)))
    learn(values, "train.csv")
    from_text = run(job_on("train.csv", test=test), ranks=3)
    assert from_text.summary["model_digest"] == model.summary["model_digest"]
    assert from_text.summary["test_scores"]["r2"] > 0.9999


def test_large_values_stay_apart_in_sparse_rows_and_in_a_matrix():
    Path("t.svm").write_text("".join(f"{8.5 * (i % 4)} 0:1 2:{10**10 + i % 4} 5:3\n" for i in range(20)))
    np.testing.assert_allclose(run(job_on("t.svm")).predict("t.svm").prediction[:4], steps(4), atol=1e-3)
    with h5py.File("t.h5", "w") as file:
        file["X"], file["y"] = np.c_[np.ones(20), 1e10 + np.arange(20) % 4], np.tile(steps(4), 5)
    np.testing.assert_allclose(run(job_on("t.h5")).predict("t.h5").prediction[:4], steps(4), atol=1e-3)


@pytest.mark.parametrize(
    "values",
    [DAYS, [1990, 2005, 2024], [1e9, 2e9, 3e9], [0.3, 0.1 + 0.2, 5000.0], [0, 1, 2, 3, 2**40, 2**40 + 1]],
)
def test_a_column_gets_no_origin_unless_it_gains_by_one(values):
    assert origins(learn(values)) == [0]


def test_a_label_that_float32_would_blur_is_refused():
    save("t.csv", v=range(20), y=1.7e9 + np.arange(20) / 2)
    assert "subtract 1700000000 from it" in refuse(job_on("t.csv"))


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["Köln", "Zürich", "Straße"], ["KÖLN ", unicodedata.normalize("NFD", "Zürich"), "STRASSE"]),
        (["ab", "AB", "Ab"], ["ab", " AB", "Ab\t"]),
        (["007", "2", "-3.50", "n/k"], [7, 2.0, -3.5]),
        (["True", "False", "maybe"], [True, False]),
        (["NA", "EU"], ["NA", "eu"]),
        (pd.Categorical([30, 10, 20]), ["30", "010", "20.0"]),
    ],
)
@pytest.mark.parametrize("path", ["new.csv", "new.parquet"])
def test_a_category_in_another_spelling_is_that_category(trained, given, path):
    assert_steps(learn(trained), save(path, v=given))


def test_unseen_categories_are_missing_and_counted_over_all_ranks():
    model = learn(["ab", "AB", "c", None])
    save("new.parquet", v=["Ab"] * 700 + ["zz"] * 534 + [None, "C"], y=1.5)
    _, said = coppice("predict", model.folder, "new.parquet", "--output", "p.csv", "--quiet", ranks=2)
    assert "'v' has a category that training never saw, such as 'Ab', in 1,234 of 1,236 rows" in said
    np.testing.assert_allclose(pd.read_csv("p.csv").prediction[[0, 700, 1235]], [25.5, 25.5, 17], atol=1e-3)
    assert "1,234 of 1,236 rows in data.test" in run(job_on("train.parquet", test="new.parquet")).log


@pytest.mark.parametrize("path", ["t.parquet", "t.h5"])
def test_a_pandas_category_of_integers_is_a_category(path):
    marked = learn(pd.Categorical([30, 10, 20, 40, 5]), path)
    assert marked.bits() == learn([30, 10, 20, 40, 5], categorical="v").bits()
    assert marked.bits() != learn([30, 10, 20, 40, 5]).bits()


@pytest.mark.parametrize("path", ["new.csv", "new.parquet"])
def test_a_column_name_in_another_spelling_fits_only_one(path):
    save("t.parquet", Größe=["01", "1", "x"] * 5, a=0, A=0, y=np.tile(steps(3), 5))
    model = run(job_on("t.parquet"))
    assert_steps(model, save(path, **{"GRÖSSE ": ["01", "1", "x"], "a": 0, "A": 0}))
    assert "no column 'A'" in refusal(model, save(path, Größe=["x"], a=0))
    assert "no column 'Größe'" in refusal(model, save(path, größe=["x"], GRÖSSE=["1"], a=0, A=0))


def test_text_is_dates_in_all_parts_or_in_none():
    days = list(DAYS.strftime("%Y-%m-%d"))
    for odd in ("NaT", "unknown"):
        save("parts/0.parquet", v=days * 4, y=np.tile(steps(4), 4))
        save("parts/1.parquet", v=[odd] * 4, y=50.0)
        whole = save("whole.parquet", v=days * 4 + [odd] * 4, y=[*np.tile(steps(4), 4), *[50.0] * 4])
        model = run(job_on("parts"), ranks=2)
        assert model.bits() == run(job_on(whole)).bits()
        with h5py.File(model.folder / "model.h5") as file:
            assert list(file["inputs/kinds"]) == [b"date" if odd == "NaT" else b"category"]


def test_rows_must_have_been_through_the_models_sql():
    save("raw.csv", v=[1.0, 10, 100] * 5, y=np.tile(steps(3), 5))
    job = job_on("raw.csv", sql_per_file="SELECT log10(v) AS v, y FROM part")
    model = run(job)
    save("new.csv", v=[1.0, 10, 100], y=0)
    assert "--after-sql" in refusal(model, "new.csv")
    Path("job.yaml").write_text(json.dumps(job))
    for source in (
        ["job.yaml", "--set", "data.train=new.csv"],
        [save("done.csv", v=[0, 1, 2]), "--after-sql"],
    ):
        coppice("predict", model.folder, *source, "--output", "p.csv")
        np.testing.assert_allclose(pd.read_csv("p.csv").prediction, steps(3), atol=1e-3)
    other = ["job.yaml", "--set", "data.sql_per_file=SELECT ln(v) AS v, y FROM part"]
    assert "not the one that the model learnt through" in refusal(model, *other)


def test_a_number_in_other_stated_units_is_refused():
    for path, units in (("metres.h5", "m"), ("feet.h5", "ft")):
        with h5py.File(path, "w") as file:
            file["v"], file["y"] = np.tile([1.0, 2, 3], 5), np.tile(steps(3), 5)
            file["v"].attrs["units"] = units
    assert "units" in refusal(run(job_on("metres.h5")), "feet.h5")
    assert "units" in refuse(job_on(["metres.h5", "feet.h5"]))


def test_files_that_were_joined_with_their_headers_are_refused():
    Path("joined.csv").write_text("v,y\na,no\nb,yes\n" * 2)
    assert "repeats the header" in refuse(job_on("joined.csv"))


def test_kept_columns_come_back_as_they_went_in():
    kept = pa.table(
        {
            "v": pa.array([date(1969, 7, 20), None, date(2024, 2, 29)]),
            "stamp": pa.array([1_700_000_000_123_456_789, -1, None], pa.timestamp("ns", "UTC")),
            "clock": pa.array([None, time(0), time(23, 59, 59, 250)]),
            "span": pa.array([-1, None, 90_000_001], pa.duration("us")),
            "code": [" a ", "2024-01-01", None],
        }
    )
    Path("new/shop=007").mkdir(parents=True)
    pq.write_table(kept, "new/shop=007/0.parquet")
    model = learn(DAYS)
    names = [*kept.column_names, "shop"]
    for output in ("p.parquet", "p.csv"):
        coppice("predict", model.folder, "new", *(f"--keep={name}" for name in names), "--output", output)
    assert pq.read_table("p.parquet").select(names) == kept.append_column("shop", [["007"] * 3])
    assert Path("p.csv").read_text().splitlines()[1].rsplit(",", 1)[0] == (
        "1969-07-20,2023-11-14 22:13:20.123456789Z,,P-1DT23H59M59.999999S, a ,007"
    )

    pq.write_table(kept.append_column("y", [[1.5, 2, 3]]), "t.parquet")
    job = job_on("t.parquet", test="t.parquet", keep=kept.column_names, features="v")
    tested = run(job | {"run": {"predictions": "parquet"}}, ranks=2)
    assert pq.read_table(tested.folder / "test_predictions.parquet").select(kept.column_names) == kept


@pytest.mark.parametrize("role", ["keep", "group"])
def test_a_column_named_as_categorical_is_a_feature_beside_its_role(role):
    save("t.csv", v=[5, 9, 7] * 5, noise=0, y=np.tile(steps(3), 5))
    assert_steps(run(job_on("t.csv", categorical="v", **{role: "v"})), save("new.csv", v=[5, 9, 7], noise=0))
    assert run(job_on("t.csv", categorical="*", **{role: "v"})).summary["n_features"] == 1


@pytest.mark.parametrize("index", [["id"], ["id", "day"]])
def test_a_pandas_index_is_a_feature_only_if_it_is_named(index):
    table = pd.DataFrame({"id": [4, 2, 9, 1], "day": DAYS, "v": 0, "y": steps(4)}).set_index(index)
    table.to_parquet("t.parquet")
    table.to_hdf("t.h5", key="rows", format="table")
    for path in ("t.parquet", "t.h5"):
        assert run(job_on(path)).summary["n_features"] == 3 - len(index)
        name = "index" if path == "t.h5" and len(index) == 1 else "id"  # as to_hdf stores it
        assert_steps(run(job_on(path, features=name)), path)


def test_a_test_file_without_labels_is_pointed_to_predict():
    learn([1, 2])
    for test in (save("a.csv", v=[1, 2]), save("b.csv", v=[1, 2], y=np.nan)):
        assert "coppice predict" in refuse(job_on("train.parquet", test=test))
