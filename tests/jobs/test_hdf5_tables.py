"""The layouts in which h5py, SciPy, NumPy, pandas, netCDF and MATLAB leave a table."""

import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from program import refuse, run


def job_on(train, **data):
    params = {"n_estimators": 4, "max_depth": 4, "colsample_bytree": 0.9}
    return {"data": {"train": train, **data}, "model": {"params": params}}


def digest(train, ranks=1, **data):
    return run(job_on(train, **data), ranks=ranks).summary["model_digest"]


def write(path, attributes=None, **datasets):
    with h5py.File(path, "w", track_order=True) as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, compression="gzip")
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)
    return path


def write_csr(path, matrix, attributes=None, **columns):
    parts = {f"X/{name}": getattr(matrix, name) for name in ["data", "indices", "indptr"]}
    return write(path, {"X": {"shape": matrix.shape, **(attributes or {})}}, **parts, **columns)


@pytest.fixture
def bits():
    rng = np.random.default_rng(0)
    x = (rng.random((700, 75)) < 0.1).astype("uint8")
    return x, (x[:, ::7].sum(axis=1) + rng.random(700) > 1.5).astype("int8"), rng.normal(size=700)


def test_packed_bits_give_the_dense_model(bits):
    x, y, age = bits
    names = {"X": {"feature_names": [f"b{i}" for i in range(x.shape[1])]}}
    write("dense.h5", names, X=x, y=y, age=age)
    write("bits.h5", names, X=np.packbits(x, axis=1), y=y, age=age)
    write("turned.h5", names, X=np.packbits(x, axis=1).T, y=y[:, None].astype("uint8"))
    expected = digest("dense.h5")
    assert digest("bits.h5", ranks=2, unpack_bits=True) == expected
    assert digest("turned.h5", unpack_bits=True) == expected
    mixed = {"features": ["b7?", "age", "b?"], "label": "b14", "categorical": ["b0"]}
    assert digest("bits.h5", unpack_bits=True, **mixed) == digest("dense.h5", **mixed)


def test_csr_gives_the_dense_model_even_with_unsorted_and_repeated_indices(bits):
    x, y, age = bits
    rng = np.random.default_rng(1)
    x = x * rng.choice([-999.0, 2, 4, 6], x.shape)
    rows, columns = np.tile(np.nonzero(x), 2)
    order = np.lexsort((rng.random(len(rows)), rows))
    starts = np.searchsorted(rows[order], np.arange(len(x) + 1))
    halves = sparse.csr_array((x[rows, columns][order] / 2, columns[order], starts), shape=x.shape)
    write("dense.h5", X=x, y=y, age=age)
    write_csr("tidy.h5", sparse.csr_array(x), y=y, age=age)
    write_csr("untidy.h5", halves, {"encoding-type": "csr_matrix"}, y=y, age=age)
    assert digest("untidy.h5", ranks=2, missing=[-999]) == digest("dense.h5", missing=[-999])
    mixed = {"features": ["X_7?", "age", "X_?"], "missing": [0], "categorical": ["X_0"]}
    assert digest("tidy.h5", **mixed) == digest("dense.h5", **mixed)


def test_a_broken_sparse_matrix_is_refused(bits):
    x, y, _ = bits
    assert "CSC" in refuse(job_on(write_csr("d.h5", sparse.csc_array(x), y=y)))
    matrix = sparse.csr_array(x)
    matrix.indices[-1] = 75
    assert "'X': row 699 has the index 75" in refuse(job_on(write_csr("d.h5", matrix, y=y)), ranks=2)
    matrix = sparse.csr_array(x)
    matrix.indptr[5] = 10**9
    assert "indptr" in refuse(job_on(write_csr("d.h5", matrix, y=y)))


def test_a_square_matrix_is_turned_by_the_job_or_by_matlab(bits):
    x, y = bits[0][:75] * bits[2][:75], bits[1][:75]
    expected = digest(write("plain.h5", X=x, y=y))
    assert digest(write("turned.h5", X=x.T, y=y[:, None]), transpose=True) == expected
    assert (
        digest(write("d.mat", {"X": {"MATLAB_class": np.bytes_("double")}}, X=x.T, y=y[None, :])) == expected
    )


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    rows = 300
    holes = rng.random(rows) < 0.2
    table = pd.DataFrame(
        {
            "b": rng.normal(size=rows),
            "año €": rng.integers(0, 9, rows),
            "a": rng.normal(size=rows),
            "flag": rng.random(rows) < 0.5,
            "day": pd.Series(
                pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D")
            ).mask(holes),
            "town": pd.Series(rng.choice(["Åre", "Bern", "Cork"], rows)).mask(holes[::-1]),
        }
    )
    signal = table.a + table.flag + table.town.eq("Åre") + table.day.gt("2020-02-20") + table["año €"] / 4
    return table.assign(y=signal > 2).set_axis(rng.permutation(rows))


# In a process of its own, because tables.py in this folder hides PyTables.
TO_HDF = """
import pandas as pd
frame = pd.read_parquet("d.parquet")
frame.to_hdf("fixed.h5", key="df")
frame.iloc[:0].to_hdf("empty.h5", key="df")
frame.to_hdf("tables.h5", key="blocks", format="table", complevel=1)
frame.astype({"town": "category"}).to_hdf("tables.h5", key="columns", format="table", data_columns=["a"])
"""


def test_pandas_frames_give_the_model_of_their_parquet(frame):
    frame.to_parquet("d.parquet")
    subprocess.run([sys.executable, "-c", TO_HDF], check=True)
    assert digest(["fixed.h5", "empty.h5"], ranks=2, drop=["town"]) == digest("d.parquet", drop=["town"])
    assert "'town' is in a block of pickled" in refuse(job_on("fixed.h5"))

    expected = digest("d.parquet")
    assert digest("tables.h5:/blocks") == expected
    assert digest("tables.h5:/columns") == expected
    assert "tables.h5:/blocks" in refuse(job_on("tables.h5"))


def test_enums_and_netcdf_attributes_give_what_they_stand_for(frame):
    table = pd.DataFrame(
        {"town": frame.town, "a": (frame.a * 8).round().mask(frame.flag) / 4 + 1, "y": frame.y}
    )
    table.to_parquet("d.parquet")
    codes = {"Cork": 1, "Åre": 2, "Bern": 3}
    town = table.town.map(codes).fillna(0).to_numpy(h5py.enum_dtype(codes, basetype="u1"))
    attributes = {
        "town": {"missing_value": 0},
        "a": {"_FillValue": -99, "scale_factor": 0.25, "add_offset": 1},
    }
    write(
        "d.nc",
        attributes,
        town=town,
        a=((table.a - 1) * 4).fillna(-99).to_numpy("int16"),
        y=table.y.to_numpy(),
    )
    assert digest("d.nc") == digest("d.parquet")
