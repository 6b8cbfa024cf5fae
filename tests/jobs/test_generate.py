"""coppice generate: data of the promised shapes, the same however it is made."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from program import ROOT, coppice, run


def generate(shape, rows, output, *flags, ranks=1, status=0):
    return coppice("generate", shape, "--rows", rows, "--output", output, *flags, ranks=ranks, status=status)[
        1
    ]


def contents(folder):
    return {
        path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")
    }


def test_dense_rows_do_not_depend_on_the_format_or_the_ranks():
    wide = ["--features", 2000]  # so that each rank has several rounds
    generate("dense", 1700, "parts", *wide, "--part-rows", 600, ranks=2)
    generate("dense", 1700, "one.h5", *wide, ranks=3)
    generate("dense", 1700, "one.csv", *wide, ranks=2)
    assert sorted(path.name for path in Path("parts").iterdir()) == [
        f"part-0000{i}.parquet" for i in range(3)
    ]
    parts = pd.read_parquet("parts")
    assert list(parts.columns) == [f"x{i}" for i in range(2000)] + ["y"]
    assert parts.x0.dtype == np.float32
    with h5py.File("one.h5") as file:
        np.testing.assert_array_equal(np.column_stack([file["X"], file["y"]]), parts)
    np.testing.assert_array_equal(pd.read_csv("one.csv", dtype=np.float32), parts)


def test_the_shards_job_learns_what_holds_for_another_seed():
    generate("dense", 4000, "data/shards/train", "--features", 20, "--part-rows", 1500)
    generate("dense", 1000, "data/shards/validation", "--features", 20, "--seed", 1)
    assert not set(pd.read_parquet("data/shards/train").x0[:50]) & set(
        pd.read_parquet("data/shards/validation").x0[:50]
    )
    fitted = run(
        ROOT / "inputs/shards.yaml",
        "--set",
        "model.params.n_estimators=20",
        "--set",
        "model.params.max_depth=4",
    )
    assert fitted.summary["validation_scores"]["roc_auc"] > 0.75


def test_fingerprints_are_the_same_bits_in_each_form_and_their_job_learns():
    generate("fingerprints", 20_000, "data/fingerprints.h5")
    generate("fingerprints", 20_000, "csr.h5", "--format", "csr", ranks=2)
    generate("fingerprints", 20_000, "f.libsvm", ranks=2)
    with h5py.File("data/fingerprints.h5") as packed, h5py.File("csr.h5") as csr:
        bits = sparse.csr_matrix(np.unpackbits(packed["X"], axis=1))
        labels = {name: packed[name][:] for name in ("y", "BRD4", "HSA", "sEH")}
        rows = sparse.csr_matrix(
            tuple(csr["X"][part][:] for part in ("data", "indices", "indptr")), csr["X"].attrs["shape"]
        )
        assert (rows != bits).nnz == 0
        assert all((csr[name] == labels[name]).all() for name in labels)
    x, y = load_svmlight_file("f.libsvm", n_features=2048, zero_based=True)
    assert (x != bits).nnz == 0
    assert (y == labels["y"]).all()
    set_bits = bits.getnnz(axis=1)
    assert (set_bits.min(), set_bits.max()) == (20, 82)
    assert all(0.0035 < values.mean() < 0.0065 for values in labels.values())

    small = ["--set", "search.grid={n_estimators: [20], max_depth: [4]}", "--set", "search.cv=2"]
    assert run(ROOT / "inputs/fingerprints.yaml", *small).summary["test_scores"]["average_precision"] > 0.2


def test_mortgage_files_do_not_depend_on_the_ranks():
    flags = ["--years", "2001", "--part-rows", 700]
    generate("mortgage", 4001, "one", *flags)
    generate("mortgage", 4001, "three", *flags, ranks=3)
    assert contents("one") == contents("three")
    assert {str(name) for name in contents("one")} == {"perf", "acq", "names.csv"} | {
        name
        for quarter in "1234"
        for name in [f"acq/Acquisition_2001Q{quarter}.txt.gz"]
        + [f"perf/Performance_2001Q{quarter}.txt_{i}.gz" for i in "01"]
    }


@pytest.mark.parametrize(
    ("shape", "output"), [("dense", "mine"), ("mortgage", "mine"), ("fingerprints", "mine/x.h5")]
)
def test_nothing_of_the_users_is_replaced(shape, output):
    Path("mine").mkdir()
    Path("mine/x.h5").write_text("precious")
    assert "is there already" in generate(shape, 10, output, status=2)
    assert contents("mine") == {Path("x.h5"): b"precious"}


@pytest.mark.parametrize(
    ("shape", "output", "flags"),
    [
        ("dense", "d.csv", ["--format", "parquet"]),
        ("fingerprints", "f.h5", ["--features", 100]),
        ("mortgage", "m", ["--years", "2003..2001"]),
    ],
)
def test_a_flag_that_does_not_fit_is_named(shape, output, flags):
    assert flags[0] in generate(shape, 10, output, *flags, status=2)
    assert not Path(output).exists()
