"""Arrow IPC files and streams, and Feather, give what Parquet gives for the same table."""

import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from program import coppice, refuse, run, save_job
from test_convert import read_table

ROWS = 300


def every_type():
    i = np.arange(ROWS)

    def column(values, kind, shift=0):
        return pa.array([None if (n + shift) % 11 == 0 else value for n, value in enumerate(values)], kind)

    small = (i * 7 % 23).tolist()
    words = [f"w{n}" for n in small]
    columns = {
        f"{kind}": column(small, kind) for kind in ["int8", "uint8", "int16", "uint16", "int32", "uint64"]
    }
    columns |= {kind: column(i / 8 - 3, kind) for kind in ["float16", "float32", "float64"]}
    columns |= {kind: column(words, kind) for kind in ["string", "large_string", "string_view", "binary"]}
    columns |= {kind: column(small, kind) for kind in ["date32", "time32[s]", "time64[us]", "duration[ms]"]}
    return pa.table(
        columns
        | {
            "whole": pa.array(-i % 13 - 5),
            "flag": column((i % 3 == 0).tolist(), "bool"),
            "nothing": pa.nulls(ROWS),
            "date64": column([86_400_000 * n for n in small], "date64"),
            "stamp": column((1_700_000_000_000 + 999 * i).tolist(), pa.timestamp("ms", "Europe/Oslo")),
            "price": column([Decimal(n - 9) / 4 for n in small], pa.decimal128(9, 2)),
            "huge": column([Decimal(n) for n in small], pa.decimal256(50, 0)),
            "code": column([b"%02d" % n for n in small], pa.binary(2)),
            "id": column([uuid.UUID(int=n).bytes for n in small], pa.uuid()),
            "town": column(words, "string", 1).dictionary_encode(),
            "zone": column(small, "int64", 2).dictionary_encode(),
            "point": column([{"a": n, "b": {"c": None if n % 4 == 0 else f"c{n}"}} for n in small], None, 3),
            "pair": column([[n, None if n % 5 == 0 else n % 3] for n in small], pa.large_list(pa.int16()), 4),
            "triple": pa.array([[n / 2, 1, n % 4] for n in small], pa.list_(pa.float32(), 3)),
            "y": np.sin(i) + i / 50,
        }
    )


def write(table, path, new=pa.ipc.new_file, rows=None, **options):
    with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return str(path)


def job(train, **data):
    return {
        "data": {"train": train, **data},
        "model": {"params": {"n_estimators": 8, "colsample_bytree": 0.2}},
    }


@pytest.mark.parametrize(
    ("new", "compression"), [(pa.ipc.new_file, None), (pa.ipc.new_file, "lz4"), (pa.ipc.new_stream, "zstd")]
)
def test_every_type_is_read_as_from_parquet(new, compression):
    table = every_type()
    pq.write_table(table, "t.parquet")
    write(table, "t.arrow", new, 70, compression=compression)
    roles = {"test_size": 0.2, "keep": ["date64", "stamp", "price"], "categorical": ["int8"]}
    assert run(job("t.arrow", **roles), ranks=3).bits() == run(job("t.parquet", **roles)).bits()
    for name in ["arrow", "parquet"]:
        coppice("convert", f"t.{name}", "--output", f"{name}.h5")
    pd.testing.assert_frame_equal(read_table("arrow.h5"), read_table("parquet.h5"), check_exact=True)


def test_feather_keeps_the_marks_of_pandas():
    i = np.arange(ROWS)
    frame = pd.DataFrame({"zone": pd.Categorical(i % 5 * 10), "x": i % 7, "y": i / 9 + i % 5 % 2 * 50})
    frame.index = pd.Index(i * 3 % 301, name="id")
    frame.to_feather("t.feather")
    frame.astype({"zone": int}).to_csv("t.csv", index=False)
    assert run(job("t.feather", format="arrow")).bits() == run(job("t.csv", categorical=["zone"])).bits()


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_may_extend_and_replace_its_dictionaries(deltas):
    dictionaries = [["a", "b"], ["a", "b", "c"], ["c", "a"], ["c", "a"]]
    codes = [np.arange(40, dtype="int8") % len(words) for words in dictionaries]
    town = pa.chunked_array(map(pa.DictionaryArray.from_arrays, codes, dictionaries))
    write(
        pa.table({"y": np.arange(160.0), "town": town}), "t", pa.ipc.new_stream, emit_dictionary_deltas=deltas
    )
    coppice("convert", "t", "--output", "t.h5", ranks=2)
    assert read_table("t.h5").town.tolist() == town.to_pylist()


def test_a_query_sees_the_types_that_it_sees_in_parquet():
    table = every_type().append_column("ragged", pa.array([[1] * (n % 4) for n in range(ROWS)]))
    pq.write_table(table, "t.parquet")
    write(table, "t.arrow", rows=70, compression="lz4")
    sql = "SELECT * REPLACE (len(ragged) AS ragged), point.b.c AS c, typeof(price) AS type FROM part"
    for name in ["arrow", "parquet"]:
        coppice("convert", save_job(job(f"t.{name}", sql_per_file=sql)), "--output", f"{name}.h5")
    pd.testing.assert_frame_equal(read_table("arrow.h5"), read_table("parquet.h5"), check_exact=True)


def test_one_long_batch_is_shared_and_never_all_in_memory():
    rows, width = 600_000, 40
    values = np.arange(rows) % 97 / 2
    write(pa.table({f"x{n}": values for n in range(width)} | {"y": values}), "t.arrow")
    spec = job("t.arrow") | {"model": {"params": {"n_estimators": 1}}}
    summary = run(spec, "--threads", 1, ranks=2).summary
    assert all(share["rows"] > rows / 3 for share in summary["read_by_rank"])
    write(pa.table({"x": values[:99], "y": values[:99]}), "small.arrow")
    least = run(spec, "--set", "data.train=small.arrow").summary["peak_memory_bytes"][0]
    assert run(spec, "--threads", 1).summary["peak_memory_bytes"][0] - least < 0.7 * rows * width * 8


def test_what_cannot_be_read_is_named():
    table = pa.table({"x": np.arange(9000.0), "y": np.arange(9000) / 2})
    for lengths in ([2, 3] * 4500, [2] * 8999 + [3]):
        write(table.append_column("bag", pa.array([[1] * n for n in lengths])), "t.arrow", rows=1000)
        assert "lists of different lengths" in refuse(job("t.arrow"))
        run(job("t.arrow", drop=["bag"]))
    for new in (pa.ipc.new_file, pa.ipc.new_stream):
        whole = Path(write(table, "t.arrow", new)).read_bytes()
        Path("t.arrow").write_bytes(whole[:-100])
        assert "cut short" in refuse(job("t.arrow"), ranks=2)
    Path("t.arrow").write_bytes(whole + whole)
    assert "more follows" in refuse(job("t.arrow"))
    Path("t.arrow").write_bytes(b"FEA1" + bytes(60))
    assert "Feather of version 1" in refuse(job("t.arrow"))
