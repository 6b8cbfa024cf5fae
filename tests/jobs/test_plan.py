"""`coppice plan`, and the refusal of a job that cannot fit."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import sample_tables
from program import EMULATED, coppice, refuse, run, save_job


def plan(job, *flags, ranks=1):
    return json.loads(coppice("plan", save_job(job), "--json", *flags, ranks=ranks)[0])


def write_parts(parts=4, rows=250):
    rng = np.random.default_rng(0)
    Path("parts").mkdir()
    for part in range(parts):
        size = rng.random(rows)
        columns = {
            "id": range(rows),
            "size": size,
            "town": rng.choice(list("abc"), rows),
            "w": 1,
            "y": size > 0.5,
        }
        pd.DataFrame(columns).to_parquet(f"parts/{part}.parquet")
    return {"train": "parts", "drop": ["id"], "weight": "w"}


def write_unwritten(rows, features):
    """A large table in a small file: HDF5 stores no chunk that was never written."""
    rng = np.random.default_rng(0)
    with h5py.File("large.h5", "w") as file:
        file.create_dataset("X", (rows, features), "f4", chunks=(1000, features), fillvalue=1)
        file.create_dataset("y", (rows,), "f4", chunks=(1000,), fillvalue=0.5)[:1000] = rng.random(1000)
    return {"data": {"train": "large.h5"}, "model": {"task": "regression"}}


GRID = {"n_estimators": [2, 5], "max_depth": [1, 2, 3]}


def test_the_plan_counts_what_the_run_then_does():
    job = {"data": write_parts(), "search": {"grid": GRID, "cv": 4, "refit": False}}
    planned, summary = plan(job), run(job).summary
    assert (planned["candidates"], planned["fits"]) == (6, 12)
    assert planned["trees"] == summary["trees_grown"] == 60
    assert (planned["rows"], planned["n_features"]) == (summary["rows"]["train"], summary["n_features"])
    assert plan(job, "--set", "run.share_work=false")["fits"] == 24
    assert plan(job, "--set", "search.refit=true")["trees"] == 65
    assert not Path("runs").exists()


def test_the_plan_shows_columns_and_who_reads_what():
    job = {"data": write_parts()}
    planned = plan(job, ranks=2)
    assert [tuple(column.values()) for column in planned["columns"]] == [
        ("id", "number", "unused"),
        ("size", "number", "feature"),
        ("town", "category (3)", "feature"),
        ("w", "number", "weight"),
        ("y", "number", "label"),
    ]
    assert planned["readers"][1] == {"rank": 1, "rows": 500, "files": ["parts/2.parquet", "parts/3.parquet"]}
    assert plan(job, "--ranks", "2")["readers"] == planned["readers"]
    text, _ = coppice("plan", save_job(job), "--ranks", "2")
    assert "1,000 rows of 2 features" in text
    assert "parts/2.parquet" in text


def test_an_sql_step_is_estimated_from_its_first_file():
    data = write_parts() | {"sql_per_file": "SELECT * FROM part WHERE id < 100"}
    planned = plan({"data": data})
    assert planned["rows_are_estimated"]
    assert planned["rows"] == pytest.approx(400, rel=0.05)


def test_a_job_too_large_is_refused_with_the_ranks_that_it_needs():
    job = write_unwritten(200_000_000, 20) | {"run": {"memory_limit": "1GiB"}}
    fewest = plan(job)["min_ranks"]
    assert f"at least {fewest} ranks" in refuse(job, ranks=2)
    assert not plan(job, "--ranks", fewest - 1)["fits_in_memory"]
    enough = plan(job, "--ranks", fewest)
    assert enough["fits_in_memory"]
    assert 2**29 < enough["memory_bytes_per_rank"] <= 2**30
    assert "no number of ranks" in refuse(job, "--set", "run.memory_limit=1MiB")


def test_gpus_that_are_elsewhere_can_be_planned_for():
    job = write_unwritten(200_000_000, 20) | {"run": {"memory_limit": "1TiB", "gpu_memory_limit": "2GiB"}}
    planned = plan(job)
    assert planned["device"] == "cuda"
    assert plan(job, "--ranks", planned["min_ranks"])["gpu_memory_bytes_per_rank"] <= 2**31
    assert planned["min_ranks"] > plan(job, "--device", "cpu")["min_ranks"] == 1


def test_the_recommended_team_is_the_smallest_that_holds_the_rows():
    job = write_unwritten(200_000_000, 20) | {"search": {"grid": GRID}, "run": {"memory_limit": "2GiB"}}
    planned = plan(job, "--ranks", "64")
    team = planned["recommended_ranks_per_fit"]
    assert team // 2 < planned["min_ranks"] <= team < 64
    assert plan(job, "--ranks", "64", "--set", "run.ranks_per_fit=auto")["ranks_per_fit"] == team
    text, _ = coppice("plan", save_job(job), "--ranks", "64")
    assert re.search(rf"ranks_per_fit: {team}, as {64 // team} teams", text)


@pytest.mark.parametrize("kind", ["boosting", "forest"])
def test_the_estimate_of_gpu_memory_is_near_what_the_emulated_gpu_is_asked_for(kind):
    train = sample_tables.save("d.h5", **sample_tables.make("binary", 3000))
    job = sample_tables.one_fit(train, kind, n_estimators=2, max_depth=3)
    summary = run(job, device="cuda", program=EMULATED).summary
    assert summary["estimated_gpu_memory_bytes"] == pytest.approx(
        summary["gpu_peak_memory_bytes"][0], rel=0.25
    )
