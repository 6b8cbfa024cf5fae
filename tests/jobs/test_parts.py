"""Parts that are lost, doubled or oddly laid out are read rightly, or named."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from program import coppice, refuse, run, save_job


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    return pd.DataFrame({"x": x, "y": x + rng.normal(size=60)})


def job(train, **data):
    return {"data": {"train": train, **data}, "model": {"params": {"n_estimators": 2, "max_depth": 3}}}


def write(table, *paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_parquet(path)


def test_two_stars_reach_every_depth(table):
    write(table, "d/a.parquet", "d/e/b.parquet", "d/e/f/g/c.parquet", "d/_temporary/0/a.parquet", "d/e/b.old")
    for pattern in ["d/**/*.parquet", "**/*.parquet", "d/**/**/?.parquet"]:
        assert run(job(pattern)).summary["rows"]["train"] == 3 * len(table)
    assert "${HOME}" in refuse(job("~/d"))


@pytest.mark.parametrize(
    ("name", "content"), [("b.parquet", "404: Not Found"), ("b.parquet", "PAR1"), ("b.csv.gz", "")]
)
def test_the_stump_of_a_part_is_refused(table, name, content):
    write(table, "d/a.parquet")
    Path("d", name).write_text(content)
    message = refuse(job("d"))
    assert f"d/{name}" in message
    assert "write it again" in message


def test_folders_of_dates_and_booleans_give_the_model_of_their_columns(table):
    rows = np.arange(len(table))
    days = pd.Timestamp("2020-02-27") + pd.to_timedelta(rows // 12, "D")
    table = table.assign(y=table.y + rows // 12 + 3 * (rows % 12 > 5), day=days.date, late=rows % 12 > 5)
    write(table, "whole.parquet")
    table.to_parquet("d", partition_cols=["day", "late"], index=False)
    whole, parts = (
        run(job(train, time="day", features=["x", "day", "late"], test_size=0.2))
        for train in ["whole.parquet", "d"]
    )
    assert parts.bits() == whole.bits()
    pd.testing.assert_frame_equal(whole.predict("d"), parts.predict("whole.parquet"))


@pytest.mark.parametrize("other", ["float64", "uint64"])
def test_ids_are_not_rounded_to_fit_another_part(table, other):
    ids = np.arange(len(table))
    write(table.assign(id=ids.astype(other)), "d/a.parquet")
    write(table.assign(id=ids + 2**53 - 58), "d/b.parquet")
    assert f"row 59 of d/b.parquet has the integer {2**53 + 1}" in refuse(job("d", group="id"))


def test_a_wrong_task_is_refused_before_the_features_are_read():
    rows, chunk = 40_000, 1000
    with h5py.File("d.h5", "w") as file:
        features = file.create_dataset("X", data=np.ones((rows, 1)), chunks=(chunk, 1), compression="gzip")
        features.id.write_direct_chunk((7 * chunk, 0), b"damaged")  # where the estimate takes no sample
        file["y"] = np.arange(rows) % 5
    assert "model.task" in refuse(job("d.h5"))
    assert "model.task" not in refuse(job("d.h5"), "--set", "model.task=regression")


def test_plan_passes_over_files_for_which_the_query_gives_no_rows(table):
    write(table.assign(year=2000), "d/a.parquet")
    write(table.assign(year=2001), "d/b.parquet", "d/c.parquet", "d/d.parquet")
    printed, _ = coppice("plan", save_job(job("d", sql_per_file="FROM part WHERE year > 2000")), "--json")
    assert json.loads(printed)["rows"] == 3 * len(table)
    assert "data.sql_per_file gives no rows" in refuse(job("d", sql_per_file="FROM part WHERE year > 2001"))


def test_prediction_files_hold_the_same_in_hdf5_as_in_csv(table):
    write(table.assign(y=np.where(table.y > 0, "hit", "miss"), id=np.arange(len(table)) + 2**60), "d.parquet")
    spec = job("d.parquet", keep=["id"], test_size=0.3)
    expected = run(spec).csv("test_predictions")
    with h5py.File(run(spec, "--set", "run.predictions=h5", ranks=2).folder / "test_predictions.h5") as file:
        assert list(file) == list(expected)
        for name in ["row", "id"]:
            assert file[name][:].tolist() == expected[name].tolist()
        for name in ["label", "prediction"]:
            assert file[name].asstr()[:].tolist() == expected[name].tolist()
        np.testing.assert_allclose(file["proba_hit"], expected.proba_hit, rtol=1e-6)


def test_convert_loses_no_column_of_a_later_part(table):
    write(table, "d/a.parquet")
    write(table.assign(late=1), "d/b.parquet")
    _, error = coppice("convert", "d", "--output", "d.h5", ranks=2, status=2)
    assert "d/b.parquet has 'late', which the first file lacks" in error
    assert not Path("d.h5").exists()
    coppice("convert", "d", "--output", "d.h5", "--set", "data.features=[x]")
    assert run(job("d.h5")).bits() == run(job("d", features=["x"])).bits()
