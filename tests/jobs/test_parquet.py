"""Parquet as its writers leave it. `predict --keep` shows the values that coppice reads."""

import datetime as dt
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from program import coppice, refuse, run
from sample_tables import one_fit, save


def fit(train, ranks=1, **data):
    job = one_fit(train, n_estimators=4, max_depth=5)
    return run(job | {"data": job["data"] | data}, ranks=ranks)


def digest(train, ranks=1, **data):
    return fit(train, ranks, **data).summary["model_digest"]


def kept(columns, names=None, **options):
    """Writes the columns beside a feature, and returns what coppice reads of them."""
    rows = len(next(iter(columns.values())))
    pq.write_table(
        pa.table({"x": np.arange(rows), "y": np.arange(rows) / 3} | columns), "d.parquet", **options
    )
    if not Path("model").exists():
        fit("d.parquet", features=["x"]).folder.rename("model")
    flags = [word for name in names or columns for word in ("--keep", name)]
    coppice("predict", "model", "d.parquet", "--output", "p.parquet", *flags)
    return pq.read_table("p.parquet").drop_columns("prediction").to_pydict()


NOON = dt.datetime(1969, 12, 30, 12)
LONG_DECIMAL = "-12345678901234567890.123456789012345678"
ID = uuid.UUID(int=2**100 + 255)
# name: (type, two values, what they are read as if that differs)
TYPES = {
    "bool": (pa.bool_(), [True, False], None),
    "int8": (pa.int8(), [-128, 127], None),
    "uint32": (pa.uint32(), [2**32 - 1, 0], None),
    "int64": (pa.int64(), [-(2**63), 2**53 + 1], None),
    "uint64": (pa.uint64(), [2**64 - 1, 1], None),
    "float16": (pa.float16(), [np.float16(-1.5), np.float16(2**-24)], [-1.5, 2**-24]),
    "float32": (pa.float32(), [0.25, -np.inf], None),
    "float64": (pa.float64(), [0.1, 1e300], None),
    "cents": (pa.decimal128(7, 2), [Decimal("-0.07"), Decimal("19.99")], [-0.07, 19.99]),
    "whole": (pa.decimal128(38, 0), [Decimal(-(2**63)), Decimal(2**53 + 1)], [-(2**63), 2**53 + 1]),
    "long": (pa.decimal256(50, 18), [Decimal(LONG_DECIMAL), Decimal("0.1")], [float(LONG_DECIMAL), 0.1]),
    "date": (pa.date32(), [dt.date(1969, 12, 31), dt.date(2000, 1, 1)], None),
    "ms": (
        pa.timestamp("ms", "UTC"),
        [NOON.replace(tzinfo=dt.UTC), dt.datetime(9999, 1, 1, tzinfo=dt.UTC)],
        None,
    ),
    "ns": (pa.timestamp("ns"), [NOON, dt.datetime(1970, 1, 2, 6)], None),
    "time": (pa.time64("us"), [dt.time(18), dt.time(0)], None),
    "string": (pa.string(), ["Åre", "=1"], None),
    "category": (pa.dictionary(pa.int8(), pa.string()), ["b", "a"], None),
    "binary": (pa.binary(), [b"plain", b"a\0\xff"], ["plain", r"a\x00\xff"]),
    "uuid": (pa.uuid(), [ID.bytes, bytes(16)], [str(ID), str(uuid.UUID(int=0))]),
    "null": (pa.null(), [None, None], None),
}


def with_nulls(pair):
    return [None, pair[0], pair[1], None, None, pair[1]] * 50


def test_every_type_is_read_exactly_however_it_is_stored():
    columns = {name: pa.array(with_nulls(values), kind) for name, (kind, values, _) in TYPES.items()}
    expected = {name: with_nulls(read or values) for name, (_, values, read) in TYPES.items()}
    small_pages = {"data_page_size": 1, "write_batch_size": 7, "row_group_size": 110}
    version_2 = {"use_dictionary": False, "data_page_version": "2.0", "compression": "zstd"}
    assert kept(columns) == expected
    assert kept(columns, **small_pages, **version_2) == expected
    legacy = {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True}
    without_zone = [time and time.replace(tzinfo=None) for time in expected["ms"]]  # INT96 stores none
    assert kept(columns, **small_pages, **legacy) == expected | {"ms": without_zone}


def test_struct_fields_and_list_elements_are_columns():
    columns = {
        "s": [{"a": 1, "b": {"c": "u"}}, None, {"a": None, "b": None}, {"a": 4, "b": {"c": "v"}}] * 20,
        "v": [None, [1.0, None, 3.0], None, [4.0, 5.0, 6.0]] * 20,
    }
    assert kept(columns, ["s.a", "s.b.c", "v_1", "v_2"], data_page_size=1, write_batch_size=5) == {
        "s.a": [1, None, None, 4] * 20,
        "s.b.c": ["u", None, None, "v"] * 20,
        "v_1": [None, None, None, 5] * 20,
        "v_2": [None, 3, None, 6] * 20,
    }


def test_lists_and_packed_bits_give_the_model_of_plain_columns():
    rng = np.random.default_rng(0)
    bits = rng.random((9000, 48)) < 0.3
    y = bits[:, ::5].sum(axis=1) + bits[:, 47] / 2
    is_null = np.arange(len(y)) % 11 == 3
    expected = digest(save("d.h5", X=np.where(is_null[:, None], np.nan, bits), y=y))
    packed = np.packbits(bits, axis=1)
    for unpack, kind, rows in [
        (False, pa.list_(pa.float32()), bits.astype("float32").tolist()),
        (True, pa.list_(pa.uint8()), packed.tolist()),
        (True, pa.binary(6), [row.tobytes() for row in packed]),
    ]:
        column = pa.array([None if null else row for null, row in zip(is_null, rows, strict=True)], kind)
        pq.write_table(pa.table({"fp": column, "y": y}), "d.parquet", data_page_size=5000)
        assert digest("d.parquet", ranks=2, unpack_bits=unpack) == expected


def test_a_row_group_larger_than_a_readers_memory_is_read_as_small_ones_are():
    """Words take the most room, so with them a small file has several stripes, and pages that are let go."""
    rng = np.random.default_rng(1)
    rows = 60_000
    frame = pd.DataFrame({f"n{i}": rng.normal(size=rows) for i in range(40)})
    frame = frame.assign(**{f"w{i}": rng.choice(["a", "bb", "ccc", None], rows) for i in range(40)})
    frame["y"] = frame.n39 + frame.n0 + (frame.w39 == "a") + frame.w0.isna()
    frame[:500].to_parquet("first.parquet")
    model = fit("first.parquet").folder
    frame.to_parquet("small.parquet", row_group_size=3001, use_dictionary=False)
    frame.to_parquet("large.parquet", dictionary_pagesize_limit=400_000, max_rows_per_page=11_000)
    for name in ("small", "large"):
        coppice("predict", model, f"{name}.parquet", "--threads", 1, "--output", f"{name}.csv")
    assert pd.read_csv("large.csv").equals(pd.read_csv("small.csv"))


def test_a_nameless_index_is_no_feature_and_numbers_may_be_categories():
    code = np.random.default_rng(2).choice([7, 100, -3, -999], 400)
    frame = pd.DataFrame({"code": code, "y": (code == 7) + 0.5}, index=np.arange(400) ** 2)
    frame.to_parquet("entries.parquet")
    frame.astype("float32").to_parquet("plain.parquet", index=False, use_dictionary=False)
    fits = [fit(f"{name}.parquet", categorical=["code"], missing=[-999]) for name in ("entries", "plain")]
    assert fits[0].summary["n_features"] == 1
    assert fits[0].summary["model_digest"] == fits[1].summary["model_digest"]


def test_columns_that_no_table_can_hold_are_refused_only_if_used():
    rows = 20_000
    odd = {
        "ragged": ([[1], [2, 3]] * (rows // 2), "different lengths"),
        "late": ([[1, 2]] * (rows - 2) + [[3], [4, 5, 6]], "different lengths"),
        "nested": ([[[1]]] * rows, "list of lists"),
        "records": ([[{"a": 1, "b": 2}]] * rows, "list of structs"),
        "map": (pa.array([[("k", 1)]] * rows, pa.map_(pa.string(), pa.int8())), "a map"),
    }
    plain = {"x": np.arange(rows), "y": np.arange(rows) / 3}
    pq.write_table(pa.table(plain | {name: values for name, (values, _) in odd.items()}), "d.parquet")
    assert fit("d.parquet", drop=list(odd)).summary["n_features"] == 1
    for name, (_, cause) in odd.items():
        error = refuse({"data": {"train": "d.parquet", "features": ["x", name]}})
        assert "d.parquet" in error
        assert f"'{name}'" in error
        assert cause in error


@pytest.mark.parametrize("damage", ["flipped", "header", "truncated"])
def test_a_damaged_part_is_named(damage):
    table = pa.table({name: np.random.default_rng(3).random(500) for name in ("a", "price", "y")})
    Path("parts").mkdir()
    for part in range(2):
        pq.write_table(table, f"parts/{part}.parquet", write_page_checksum=True, use_dictionary=False)
    path = Path("parts/1.parquet")
    start = pq.read_metadata(path).row_group(0).column(1).data_page_offset
    stored = bytearray(path.read_bytes())
    if damage == "flipped":
        stored[start + 1000] ^= 1
    elif damage == "header":
        stored[start : start + 20] = b"\xff" * 20
    path.write_bytes(stored[:-100] if damage == "truncated" else stored)
    error = refuse(one_fit("parts"), ranks=2)
    assert "parts/1.parquet" in error
    assert damage == "truncated" or "'price'" in error
