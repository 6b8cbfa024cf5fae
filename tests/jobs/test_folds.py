"""Folds against scikit-learn's, and the columns that decide them in every format."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, PredefinedSplit, TimeSeriesSplit

from program import refuse, run

ROWS = 307


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, ROWS)
    return pd.DataFrame(
        {
            "x": x,
            "y": x + rng.normal(0, 4, ROWS) > 10,
            "loan": rng.integers(-20, 20, ROWS) + 2**60,  # float64 would merge them
            "day": pd.Timestamp("1969-10-01") + pd.to_timedelta(rng.permutation(ROWS), "D"),
            "part": rng.integers(-1, 3, ROWS),
        }
    )


def job(train, cv, **data):
    return {
        "data": {"train": train, "features": ["x"], **data},
        "model": {"params": {"n_estimators": 2, "max_depth": 2}},
        "search": {"cv": cv, "oof_predictions": True},
    }


def held_out(results):
    return [sorted(rows.row) for _, rows in results.csv("oof_predictions").groupby("fold")]


def test_group_and_column_folds_are_scikit_learns(table):
    table.to_parquet("d.parquet", row_group_size=200)
    grouped = run(job("d.parquet", {"kind": "group", "folds": 4}, group="loan"), ranks=3)
    assert held_out(grouped) == [list(rows) for _, rows in GroupKFold(4).split(table, groups=table.loan)]
    numbered = run(job("d.parquet", {"column": "part"}))
    assert held_out(numbered) == [list(rows) for _, rows in PredefinedSplit(table.part).split()]


def test_time_folds_are_scikit_learns_over_the_sorted_dates(table):
    table.to_csv("d.csv", index=False)
    order = np.argsort(table.day.to_numpy())
    tested = int(np.ceil(ROWS / 10))
    results = run(job("d.csv", {"folds": 3, "gap": 5}, time="day", test_size=0.1), ranks=2)
    assert sorted(results.csv("test_predictions").row) == sorted(order[-tested:])
    assert held_out(results) == [sorted(order[rows]) for _, rows in TimeSeriesSplit(3).split(order[:-tested])]


def test_booleans_and_group_ids_are_the_same_in_every_format(table):
    table.to_csv("d.csv.gz", index=False)
    table.to_parquet("d.parquet")
    table.astype({"loan": str, "y": str}).to_parquet("words.parquet")
    text, typed, words = (
        run(job(name, {"folds": 2, "repeats": 2}, group="loan", test_size=0.2, keep=["loan"]), ranks=ranks)
        for name, ranks in [("d.csv.gz", 2), ("d.parquet", 1), ("words.parquet", 1)]
    )
    assert text.summary["classes"] == ["false", "true"]
    assert text.bits() == typed.bits() == words.bits()
    kept = text.csv("test_predictions")
    assert list(kept.loan) == list(table.loan[kept.row])


def test_a_null_integer_is_no_label_and_no_weight(table):
    table = table.assign(y=table.y.astype("Int8"), w=pd.array([1] * ROWS, "Int32"))
    table.loc[5, ["y", "w"]] = pd.NA
    table.to_parquet("d.parquet")
    assert run(job("d.parquet", 2, weight="w")).summary["rows"]["left_out"] == 1
    table.loc[9, "w"] = pd.NA
    table.to_parquet("d.parquet")
    assert "the weight 'w' is missing in row 9 of d.parquet" in refuse(job("d.parquet", 2, weight="w"))


def test_integers_that_float32_would_merge_score_as_small_ones_in_every_format(table):
    table.to_csv("small.csv", index=False)
    table = table.assign(x=table.x + 2**25)
    table.to_csv("d.csv", index=False)
    table.to_parquet("d.parquet")
    expected = run(job("small.csv", 2)).summary["best_score"]
    for name in ("d.csv", "d.parquet"):
        assert run(job(name, 2)).summary["best_score"] == expected


def test_one_long_piece_is_read_in_steps_and_shared_out():
    rng = np.random.default_rng(1)
    rows = 66_000  # a step has 65,536
    table = pd.DataFrame({"x": rng.integers(0, 9, rows), "y": rng.random(rows) < 0.3, "id": range(rows)})
    table.to_csv("d.csv.gz", index=False)
    table.to_parquet("d.parquet", row_group_size=5000)
    data = {"keep": ["id"], "weight": "id", "test_size": 0.02}
    model = {"params": {"n_estimators": 1, "max_depth": 2}}
    spread, alone = (
        run({"data": {"train": name, **data}, "model": model}, ranks=ranks)
        for name, ranks in [("d.csv.gz", 3), ("d.parquet", 1)]
    )
    assert max(spread.summary["rows_per_rank"]) <= 1.04 * rows / 3
    assert spread.bits() == alone.bits()
