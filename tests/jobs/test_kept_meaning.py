"""What a column means survives the SQL step and `coppice convert`."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from program import coppice, refuse, run, save_job
from test_convert import read_table
from test_sql import result_of

N = np.arange(240)


def job(train, **data):
    return {"data": {"train": train, **data}, "model": {"params": {"n_estimators": 6}}}


def inputs_of(results):
    """What the model records of its features."""
    with h5py.File(results.folder / "model.h5") as model:
        inputs = model["inputs"]
        return (
            results.bits(),
            inputs["kinds"][:].tolist(),
            inputs["origins"][:].tolist(),
            inputs.attrs["is_sparse"],
        )


def converted(train, **data):
    """The results of a job, which are the same from its converted table."""
    coppice("convert", save_job(job(train, **data)), "--output", "converted.h5", ranks=2)
    results = run(job("converted.h5", **data))
    assert inputs_of(results) == inputs_of(run(job(train, **data)))
    return results


def typed_frame():
    return pd.DataFrame(
        {
            "wait": pd.to_timedelta(N % 7 * 90, "min").as_unit("s"),
            "at": (pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(N % 5, "s")).as_unit("ms"),
            "day": (pd.Timestamp("2024-03-01") + pd.to_timedelta(N % 3, "D")).date,
            "clock": (pd.Timestamp(0) + pd.to_timedelta(N % 11, "h")).time,
            "zone": pd.Categorical(N % 4 * 10),
            "y": N % 7 + N % 5 + N % 4 % 2 * 5 + N % 11 / 3 + N / 100,
        },
        index=pd.Index(N * 7 % 241, name="id"),
    )


def test_times_categories_and_the_index_survive_convert():
    typed_frame().to_parquet("t.parquet")
    kinds = inputs_of(converted("t.parquet"))[1]
    assert kinds == [b"duration", b"date", b"date", b"time", b"category"]
    kept = converted("t.parquet", keep=["wait", "at", "day", "clock", "id"], test_size=0.2)
    assert set(kept.csv("test_predictions").day) == {"2024-03-01", "2024-03-02", "2024-03-03"}


def test_kept_text_keeps_its_spelling_through_convert():
    Path("d/shop=01").mkdir(parents=True)
    table = pd.DataFrame({"zip": [f"{n:05}" for n in N], "day": "13/03/2024", "x": N % 9, "y": N % 9 / 2})
    table.to_csv("d/shop=01/t.csv", index=False)
    kept = converted("d", keep=["zip", "day", "shop"], test_size=0.2).bits()["test_predictions.csv"]
    assert (len(kept["zip"][0]), kept["day"][0], kept["shop"][0]) == (5, "13/03/2024", "01")


@pytest.mark.parametrize("form", ["dense", "csr", "libsvm"])
@pytest.mark.parametrize("values", [2**40 + N % 9, 1.7e9 + N % 9 / 4, 48.85 + N % 9 * 1e-6], ids=range(3))
def test_a_matrix_far_from_zero_is_stored_exactly(form, values):
    x = np.column_stack([N % 2, values, N % 3])
    y = N % 9 + 0.5
    if form == "libsvm":
        Path("input").write_text(
            "".join(f"{label} 0:{a} 1:{b} 2:{c}\n" for label, (a, b, c) in zip(y, x, strict=True))
        )
    else:
        with h5py.File("input", "w") as file:
            file["y"] = y
            if form == "dense":
                file["X"] = x
            else:
                rows = sparse.csr_array(x)
                file.create_group("X").update(data=rows.data, indices=rows.indices, indptr=rows.indptr)
                file["X"].attrs["shape"] = x.shape
    assert inputs_of(converted("input"))[2][1] != 0
    with h5py.File("converted.h5") as file:
        stored = file["X"]
        if form != "dense":
            stored = sparse.csr_array((stored["data"], stored["indices"], stored["indptr"])).toarray()
        assert stored[:].tolist() == x.tolist()


def test_one_long_text_takes_only_its_own_room():
    notes = ["å" * 20_000, "", *[f"note {n}" for n in range(8000)]]
    pd.DataFrame({"note": notes, "x": 1, "y": np.arange(8002) / 2}).to_parquet(
        "t.parquet", row_group_size=999
    )
    converted("t.parquet", keep=["note"], test_size=0.5)
    assert Path("converted.h5").stat().st_size < 1_000_000
    with h5py.File("converted.h5") as file:
        assert file["note"].asstr()[:].tolist() == notes


def test_convert_refuses_a_feature_that_training_would_refuse():
    pd.DataFrame({"bag": [[1], [1, 2]], "x": 1, "y": [0.5, 1]}).to_parquet("t.parquet")
    assert "'bag'" in coppice("convert", "t.parquet", "--output", "t.h5", status=2)[1]
    coppice("convert", "t.parquet", "--output", "t.h5", "--set", "data.features=[x]")
    assert list(read_table("t.h5")) == ["x", "y"]


def test_a_query_sees_durations_in_any_unit_and_format_as_intervals():
    Path("d").mkdir()
    frame = pd.DataFrame({"wait": pd.to_timedelta([36, None], "h")})
    frame.astype("timedelta64[s]").to_parquet("d/1.parquet")
    frame.astype("timedelta64[ns]").to_parquet("d/2.parquet")
    frame.astype("timedelta64[ms]").to_feather("d/3.feather")
    frame.to_hdf("d/4.h5", key="t")
    sql = "SELECT wait, epoch(wait) / 3600 AS hours FROM part WHERE wait > INTERVAL 1 DAY"
    assert result_of("d", sql, ranks=2) == {"wait": [1.5] * 4, "hours": [36] * 4}

    pd.DataFrame({"waits": [[pd.Timedelta(hours=1)]], "x": 1, "y": 0.5}).to_parquet("nested.parquet")
    assert "'waits' has durations" in refuse(job("nested.parquet", sql_per_file="FROM part"))
    assert result_of("nested.parquet", "SELECT x FROM part") == {"x": [1]}


@pytest.mark.parametrize("path", ["t.parquet", "t.feather", "t.h5"])
def test_a_query_that_changes_nothing_gives_the_same_model(path):
    typed_frame().to_parquet("t.parquet")
    typed_frame().to_feather("t.feather")
    coppice("convert", "t.parquet", "--output", "t.h5")
    assert inputs_of(run(job(path, sql_per_file="FROM part"))) == inputs_of(run(job(path)))
    sql = "SELECT DISTINCT concat_ws(' ', typeof(wait), typeof(day), typeof(clock)) AS types FROM part"
    assert result_of(path, sql) == {"types": ["INTERVAL DATE TIME"]}
    listed = run(job(path, sql_per_file="SELECT id, zone / 2 AS zone, y FROM part"))
    assert inputs_of(listed)[1] == [b"number", b"number"]


def test_a_model_of_format_2_still_gets_the_ticks_that_its_query_saw():
    model = Path(__file__).with_name("sql_ticks_format2.h5")  # trained on this job; never rewritten
    pd.DataFrame({"wait": pd.to_timedelta(N % 3, "h").as_unit("s"), "y": N % 3 * 10.5}).to_parquet(
        "t.parquet"
    )
    coppice("predict", model, save_job(job("t.parquet", sql_per_file="FROM part")), "--output", "p.csv")
    np.testing.assert_allclose(pd.read_csv("p.csv").prediction, N % 3 * 10.5, atol=0.1)


def test_a_time_limit_within_the_sql_step_lets_each_run_progress():
    pd.DataFrame({"x": N, "y": N % 7 / 2}).to_parquet("t.parquet")
    spec = job("t.parquet", sql_per_file="FROM part") | {"model": {"params": {"n_estimators": 2}}}
    command = ["run", save_job(spec), "--output", "out", "--set", "run.time_limit=0s"]
    assert "the work so far is saved" in coppice(*command, status=75)[1]
    coppice(*command)
    assert run(spec).summary["model_digest"] in Path("out/summary.json").read_text()
