"""data.sql_per_file: what a query sees, what becomes of its result, and how the step ends."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from program import COPPICE, HANG_SECONDS, MPI_ON_THIS_MACHINE, MPIRUN, coppice, launch, refuse, run, save_job
from test_convert import read_table

ENDLESS = "SELECT max(hash(range)) AS x, 1 AS y FROM range(1000000000000000)"
SCRATCH = ["--set", "run.scratch=scratch"]


def job(train, sql, **data):
    return {"data": {"train": train, "sql_per_file": sql, **data}, "model": {"params": {"n_estimators": 3}}}


def result_of(train, sql, *flags, ranks=1, **data):
    coppice("convert", save_job(job(train, sql, **data)), "--output", "result.h5", *flags, ranks=ranks)
    return read_table("result.h5").to_dict("list")


def write_parts(folder="parts", numbers=range(3)):
    Path(folder).mkdir(parents=True)
    for number in numbers:
        x = np.arange(40) + 40 * number
        pd.DataFrame({"x": x, "y": x % 7 / 2}).to_parquet(f"{folder}/{number}.parquet")


def test_a_column_has_one_type_over_files_of_any_format_and_folders_are_columns():
    for folder in ("shop=007/n=1", "shop=12/n=2", "shop=9/n=3"):
        Path("parts", folder).mkdir(parents=True)
    first = pd.DataFrame({"a": np.int8([3, 1]), "b": [1, 2], "word": None}, index=[7, 5])
    first.to_parquet("parts/shop=007/n=1/p.parquet")
    Path("parts/shop=9/n=3/p.csv").write_text("word,b,a\n01,2.5,4\n,,5\n")
    with h5py.File("parts/shop=12/n=2/p.h5", "w") as file:
        file.update(a=[2**40], b=np.float32([np.nan]), word=["w"])
    sql = """SELECT * REPLACE (coalesce(b, -1) AS b),
        concat_ws(' ', typeof(a), typeof(b), typeof(word), typeof(shop), typeof(n)) AS types FROM part"""
    assert result_of("parts", sql, ranks=2) == {
        "a": [3, 1, 4, 5, 2**40],
        "b": [1, 2, 2.5, -1, -1],
        "word": ["", "", "01", "", "w"],
        "shop": ["007", "007", "9", "9", "12"],
        "n": [1, 1, 3, 3, 2],
        "types": ["BIGINT DOUBLE VARCHAR VARCHAR BIGINT"] * 5,
    }


def test_declared_dates_are_dates_and_others_are_text():
    Path("d.csv").write_text("day,time,other\n02/01/1969,2024-03-01 23:59:58,2024-01-02\n")
    types = {"d*": "%m/%d/%Y", "time": "%Y-%m-%d %H:%M:%S"}
    sql = "SELECT day::TEXT AS day, time::TEXT AS time, typeof(other) AS other FROM part"
    assert result_of("d.csv", sql, csv={"types": types}) == {
        "day": ["1969-02-01"],
        "time": ["2024-03-01 23:59:58"],
        "other": ["VARCHAR"],
    }


def test_names_stay_names():
    name = "it's \"[a]*?\n.quit\n;.parquet"
    column = "x\"; --'\n.quit\n"
    pd.DataFrame({column: [1]}).to_parquet(name)
    pd.DataFrame({column: [2]}).to_parquet(name.replace("[a]*?", "abc"))
    sql = "SELECT *, getvariable('file') AS file FROM part; -- done"
    scratch = ["--set", f"run.scratch={json.dumps(name + ' too')}"]
    assert result_of(name, sql, *scratch) == {column: [1], "file": [name]}


def test_results_keep_their_values_and_duckdb_keeps_to_itself():
    write_parts(numbers=[0])
    pd.DataFrame().to_parquet("parts/empty.parquet")
    sql = """SELECT sum(x + 9007199254740992) + 1 AS total, 0.1 AS tenth, 'b'::ENUM('a', 'b') AS word,
        true AS yes, INTERVAL 36 HOUR AS span, DATE '1970-01-03' AS day, [0.5, 1.5] AS pair,
        current_setting('threads') AS threads, current_setting('memory_limit') AS memory,
        current_setting('autoinstall_known_extensions') OR current_setting('autoload_known_extensions')
        AS extends FROM part HAVING count(*) > 0"""
    result = result_of("parts", sql, "--set", "run.memory_limit=256MiB")
    assert {name: values for name, (values,) in result.items()} == {
        "total": 40 * 2**53 + 781,
        "tenth": 0.1,
        "word": "b",
        "yes": True,
        "span": 1.5,
        "day": 2,
        "pair_0": 0.5,
        "pair_1": 1.5,
        "threads": 1,
        "extends": False,
        "memory": "144.0 MiB",
    }


def test_random_numbers_repeat_and_differ_between_files():
    write_parts(numbers=range(2))
    sql = "SELECT x, random() AS r FROM part USING SAMPLE 5 ROWS"
    result = result_of("parts", sql)
    assert result_of("parts", sql, ranks=2) == result
    assert len(set(result["r"])) == 10


def test_each_file_is_queried_on_the_disk_that_has_it():
    write_parts(numbers=range(4))
    write_parts("node0/parts", [2])
    write_parts("node1/parts", [0, 1, 3])
    spec = job("parts", "SELECT x, x - avg(x) OVER () AS above, y FROM part WHERE x % 4 > 0 ORDER BY x DESC")
    command = [COPPICE, "run", save_job(spec), "--output", "out"]
    launch(
        [
            *MPIRUN,
            *[
                word
                for node in "01"
                for word in [":", "-n", 1, "--wdir", Path(f"node{node}").resolve(), *command]
            ][1:],
        ]
    )
    summary = json.loads(Path("node0/out/summary.json").read_text())
    assert summary["model_digest"] == run(spec).summary["model_digest"]
    assert summary["rows"]["train"] == 120
    assert not Path("node0/out/scratch").exists()
    assert not Path("node1/out").exists()


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT x, y FROM part WHERE", ["syntax error"]),
        ("SELECT y, y FROM part", ["two columns named y"]),
        ("SELECT nope FROM part", ['"nope" not found']),
        ("SELECT x, y FROM part", ["parts/2.parquet", "'x' is VARCHAR here but BIGINT in parts/0.parquet"]),
    ],
)
def test_an_error_is_told_once_with_its_file(sql, words):
    write_parts(numbers=range(2))
    pd.DataFrame({"x": ["a"], "y": [1.0]}).to_parquet("parts/2.parquet")
    error = refuse(job("parts", sql), ranks=2)
    assert error.count("data.sql_per_file fails on parts/") == 1
    assert all(word in error for word in words)
    assert "/dev/fd" not in error
    assert "getvariable" not in error


def test_a_failure_ends_the_other_queries():
    write_parts(numbers=range(2))
    sql = (
        "SELECT max(if(x = 40, error('boom'), hash(range))) FROM (FROM part LIMIT 1), range(1000000000000000)"
    )
    assert "parts/1.parquet: Invalid Input Error: boom" in refuse(job("parts", sql), ranks=2)


def test_a_query_that_outgrows_the_ranks_memory_is_refused():
    write_parts(numbers=[0])
    spec = job("parts", "SELECT len(list(range)) AS y FROM range(30000000)")
    assert "Out of Memory" in refuse(spec, "--set", "run.memory_limit=100MiB")


def test_a_missing_program_is_named(monkeypatch):
    write_parts()
    monkeypatch.setenv("COPPICE_DUCKDB", "nowhere")
    assert "COPPICE_DUCKDB" in refuse(job("parts", "FROM part"))


def test_an_old_program_is_named(monkeypatch):
    write_parts()
    Path("duckdb").write_text("#!/bin/sh\necho v1.2.2 7c039464e4\n")
    Path("duckdb").chmod(0o755)
    monkeypatch.setenv("COPPICE_DUCKDB", str(Path("duckdb").resolve()))
    assert "needs DuckDB 1.3 or later" in refuse(job("parts", "FROM part"))


def text_of(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def running_queries():
    return {path for path in Path("scratch").glob("*/script-*") if "coppice_query" in text_of(path)}


@contextmanager
def endless_query(output):
    """A run in the midst of its SQL step, which is killed with its DuckDB afterwards."""
    command = [COPPICE, "run", save_job(job("parts/0.parquet", ENDLESS)), "--output", output, *SCRATCH]
    before = running_queries()
    with subprocess.Popen(command, env=os.environ | MPI_ON_THIS_MACHINE, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + HANG_SECONDS
            while not running_queries() - before:
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.02)
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def test_scratch_outlives_only_a_killed_run_and_only_until_the_next():
    write_parts()
    with endless_query("killed"):
        (left,) = Path("scratch").iterdir()
    (left / "notes.txt").write_text("mine")

    with endless_query("live") as live:
        run(job("parts", "FROM part"), *SCRATCH)
        assert len(running_queries()) == 1
        live.send_signal(signal.SIGUSR1)
        assert live.wait(HANG_SECONDS) == 75
    assert sorted(Path("scratch").rglob("*")) == [left, left / "notes.txt"]
    with pytest.raises(ProcessLookupError):  # DuckDB was in its group
        os.killpg(live.pid, 0)


def test_an_idle_rank_waits_past_the_collective_timeout_and_stops_with_the_other(monkeypatch):
    write_parts(numbers=[0])
    monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time()) + 9))
    limit = ["--set", "run.collective_timeout=2s"]
    _, error = coppice("run", save_job(job("parts", ENDLESS)), "--output", "out", *limit, ranks=2, status=75)
    assert error.count("the end of the Slurm job came during the SQL step") == 1
    assert not Path("out/scratch").exists()
