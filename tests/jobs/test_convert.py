"""coppice convert: one HDF5 table with the input's exact values, that trains to the same model."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from program import COPPICE, MPIRUN, coppice, launch, run, save_job

FORMAT_1 = Path(__file__).with_name("converted_format1.h5")  # of awkward_table(); never rewritten


def read_table(path):
    """The single columns, as docs/sql.md says to read them."""
    columns = {}
    with h5py.File(path) as file:
        for link, dataset in file.items():
            if getattr(dataset, "ndim", 0) != 1:
                continue
            values = pd.Series(dataset[:])
            if "is_text" in dataset.attrs:
                words = {code: word for word, code in h5py.check_enum_dtype(dataset.dtype).items()}
                values = values.map(words).fillna("")
            elif dataset.dtype.kind == "S":
                values = pd.Series(dataset.asstr()[:])
            elif "missing_value" in dataset.attrs:
                values = values.convert_dtypes().mask(values == dataset.attrs["missing_value"])
            columns[dataset.attrs.get("column_name", link)] = values
    return pd.DataFrame(columns)


def awkward_table(rows=120):
    i = np.arange(rows)
    return pd.DataFrame(
        {
            "z/a": np.where(i % 9 == 0, np.nan, i * 7 % 31 / 10),
            "z_a": pd.array([None if n % 5 == 0 else n * 13 % 200 - 128 for n in i], "Int64"),
            ".": (i % 6).astype("float32"),
            "town": [["Åre", "Bern, BE", None, "x "][n * n % 7 % 4] for n in i],
            "answer": np.where(i % 11 < 5, "TRUE", "FALSE"),
            "flag": pd.array([None if n % 13 == 0 else n % 3 == 0 for n in i], "boolean"),
            "when": pd.Timestamp("2020-02-28 06:00") + pd.to_timedelta(i % 17, "D"),
            "id": 2**62 + i,
            "hash": np.uint64(2**64 - 1) - i.astype("uint64"),
            "y": [None if n % 20 == 0 else n % 5 + n % 3 + n % 11 / 10 + n * n % 7 + n % 17 / 3 for n in i],
        }
    )


def job(train, **data):
    return {"data": {"train": str(train), **data}, "model": {"params": {"n_estimators": 6}}}


def awkward_job(train):
    return job(train, keep=["id", "hash"], test_size=0.3)


def test_every_kind_of_column_keeps_its_values_and_the_model():
    table = awkward_table()
    table.to_parquet("t.parquet", row_group_size=25)
    coppice("convert", "t.parquet", "--output", "t.h5", ranks=3)
    assert run(awkward_job("t.h5")).bits() == run(awkward_job("t.parquet")).bits()

    stored = read_table("t.h5")
    assert list(stored.columns) == list(table.columns)
    table["town"] = table.town.fillna("")
    table["when"] = (table.when - pd.Timestamp(0)) / pd.Timedelta(days=1)
    pd.testing.assert_frame_equal(
        stored.drop(columns="flag"), table.drop(columns="flag"), check_dtype=False, check_exact=True
    )


def test_a_table_of_format_1_still_opens():
    awkward_table().to_parquet("t.parquet")
    assert run(awkward_job(FORMAT_1)).bits() == run(awkward_job("t.parquet")).bits()


def test_the_same_job_applies_after_columns_were_dropped_or_came_from_lists_and_folders():
    for year in (2020, 2021):
        Path(f"parts/year={year}").mkdir(parents=True)
        i = np.arange(4000)
        pd.DataFrame(
            {
                "note_1": "n",
                "emb": [[n % 7, n % 5 / 2] for n in i],
                "name": [f"molecule {n}" for n in i],
                "y": i % 7 + year / 2,
            },
            index=i[::-1] * 3 % 4001,
        ).to_parquet(f"parts/year={year}/p.parquet")
    roles = {"drop": ["note_*"], "features": ["year", "emb"], "keep": ["name"], "test_size": 0.2}
    coppice("convert", save_job(job("parts", **roles)), "--output", "t.h5", ranks=2)
    assert run(job("t.h5", **roles)).bits() == run(job("parts", **roles)).bits()
    assert "note_1" not in read_table("t.h5")


@pytest.mark.parametrize("form", ["libsvm", "packed", "transposed"])
def test_a_matrix_stays_small(form):
    rng = np.random.default_rng(0)
    x = sparse.random(
        3000, 512, 0.02, "csr", rng=rng, data_rvs=lambda size: rng.integers(1, 300, size)
    ).toarray()
    y = (x[:, :40].sum(axis=1) > 100).astype(int)
    if form == "libsvm":
        dump_svmlight_file(x, y, "input")
    else:
        with h5py.File("input", "w") as file:
            file.update(X=np.packbits(x > 0, axis=1) if form == "packed" else x.T, y=y, other=np.arange(3000))
    roles = {"unpack_bits": form == "packed"}
    coppice("convert", save_job(job("input", **roles)), "--output", "t.h5", ranks=2)
    assert run(job("t.h5", **roles)).bits() == run(job("input", **roles)).bits()
    assert Path("t.h5").stat().st_size < x.size * (2.1 if form == "transposed" else 0.15)


def test_ranks_with_disks_of_their_own_send_their_rows_to_the_one_with_the_folder():
    table = awkward_table()
    for node in range(3):
        Path(f"node{node}/parts").mkdir(parents=True)
    for part in range(4):
        table[part * 30 : part * 30 + 30].to_parquet(f"node{1 + part % 2}/parts/{part}.parquet")
    Path("node0/out").mkdir()
    command = [COPPICE, "convert", "parts", "--output", "out/t.h5"]
    launch(
        [
            *MPIRUN,
            *[
                word
                for node in range(3)
                for word in [":", "-n", 1, "--wdir", Path(f"node{node}").resolve(), *command]
            ][1:],
        ]
    )
    pd.testing.assert_frame_equal(read_table("node0/out/t.h5"), read_table(FORMAT_1))
    assert [path.name for path in Path().glob("node*/out/*")] == ["t.h5"]


def test_a_failure_leaves_the_files_as_they_were():
    awkward_table(5000).to_parquet("t.parquet")
    Path("t.h5").write_bytes(FORMAT_1.read_bytes())
    assert "would replace" in coppice("convert", "t.h5", "--output", "t.h5", status=2)[1]
    assert "folder that exists" in coppice("convert", "t.parquet", "--output", "no/t.h5", status=2)[1]
    coppice("convert", "t.parquet", "--output", "t.h5", "--set", "data.drop=[nothing]", status=2)
    Path("mine.h5").write_text("precious")
    assert "not a converted table" in coppice("convert", "t.parquet", "--output", "mine.h5", status=2)[1]
    small_disk = ["prlimit", "--fsize=100000", COPPICE]
    assert "File too large" in launch([*small_disk, "convert", "t.parquet", "--output", "t.h5"], status=1)[1]
    assert Path("t.h5").read_bytes() == FORMAT_1.read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["mine.h5", "t.h5", "t.parquet"]
