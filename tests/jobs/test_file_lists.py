"""A list of files that would count rows twice, leak test rows or bring back deleted ones."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from program import refuse, run
from test_parts import job, write

TABLE = pd.DataFrame({"x": np.arange(60), "y": np.arange(60) % 7 / 2})


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_two_paths_to_one_file_are_refused(link):
    write(TABLE, "d/a.parquet")
    link(Path("d/a.parquet").resolve(), "d/latest.parquet")
    assert "d/a.parquet and d/latest.parquet are one file" in refuse(job("d"), ranks=2)


@pytest.mark.parametrize(("key", "sql"), [("test", None), ("validation", "FROM part")])
def test_held_out_files_among_the_training_files_are_refused(key, sql):
    write(TABLE, "d/a.parquet", "d/b.parquet")
    for train, held_out in [("d", Path("d/b.parquet").resolve()), ("d/b.parquet", "d")]:
        error = refuse(job(train, sql_per_file=sql, **{key: str(held_out)}))
        assert f"data.train also has 'd/b.parquet' of data.{key}" in error
    assert run(job("d", **{key: "./d"})).summary["rows"][key] == 120


def test_a_part_without_rows_has_the_tables_columns():
    write(TABLE, "d/a.parquet")
    TABLE[:0].to_csv("d/header.csv", index=False)
    assert run(job("d")).summary["warnings"] == []
    Path("d/lost.csv").write_text("404: Not Found")
    assert "d/lost.csv has no rows and none of the table's columns" in refuse(job("d"))


def commit(version, *actions):
    Path("d/_delta_log").mkdir(exist_ok=True)
    Path(f"d/_delta_log/{version:020}.json").write_text("".join(json.dumps(one) + "\n" for one in actions))


def test_a_delta_table_is_its_latest_version():
    for rows, name in [(60, "old"), (50, "new one"), (7, "kept"), (3, "never-committed")]:
        write(TABLE[:rows], f"d/k=1/{name}.parquet")
    commit(
        0,
        {"metaData": {"configuration": {}}},
        *[{"add": {"path": f"k=1/{n}.parquet"}} for n in ("old", "kept")],
    )
    commit(1, {"add": {"path": "k=1/new%20one.parquet"}}, {"remove": {"path": "k=1/old.parquet"}})
    for train in ["d", "d/k=1/*.parquet"]:
        assert run(job(train), ranks=2).summary["rows"]["train"] == 57
    assert run(job("d/k=1/old.parquet")).summary["rows"]["train"] == 60

    kept = {"path": "k=1/kept.parquet"}
    commit(2, {"add": kept | {"deletionVector": {"cardinality": 2}}}, {"remove": kept})
    assert "deletion vectors" in refuse(job("d"))
    commit(2, {"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}})
    assert "renames its columns" in refuse(job("d"))
    commit(2, {"add": 5})
    assert "damaged" in refuse(job("d"))
    Path(f"d/_delta_log/{0:020}.json").unlink()
    assert "lacks its first commits" in refuse(job("d"))


@pytest.mark.parametrize(("mark", "name"), [(".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")])
def test_other_tables_with_a_log_are_refused(mark, name):
    write(TABLE, "d/data/a.parquet", f"d/{mark}")
    assert f"{name} table" in refuse(job("d/data"))
