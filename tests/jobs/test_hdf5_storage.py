"""HDF5 data that is packed by a filter, or that lies in other files, is read rightly or refused."""

import fcntl
import os
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from program import COPPICE, launch, refuse, run, save_job

ROWS = 600
RNG = np.random.default_rng(0)
X = np.vstack([RNG.normal(size=(300, 3)), RNG.integers(0, 3, (300, 3))])  # LZF leaves noise as it is
Y = X.sum(axis=1) + 0.1


def job(train):
    return {"data": {"train": train}, "model": {"params": {"n_estimators": 3}}}


def digest(train, ranks=1):
    return run(job(train), ranks=ranks).summary["model_digest"]


def write(path, rows=slice(None), **how):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=X[rows], **how)
        file["y"] = Y[rows]
    return path


def write_virtual(path, *sources):
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    rows = ROWS // len(sources)
    for index, source in enumerate(sources):
        layout[index * rows : (index + 1) * rows] = h5py.VirtualSource(source, "X", (rows, 3))
    with h5py.File(path, "w") as file:
        file["y"] = Y
        file.create_virtual_dataset("X", layout)
    return path


@pytest.mark.parametrize("how", [{}, {"shuffle": True}, {"fletcher32": True}])
def test_lzf_gives_the_model_of_the_plain_file(how):
    assert digest(write("lzf.h5", compression="lzf", chunks=(64, 2), **how), ranks=2) == digest(
        write("plain.h5")
    )


def test_lzf_holds_text_and_its_damage_is_found():
    for path, how in [("lzf.h5", {"compression": "lzf"}), ("plain.h5", {})]:
        with h5py.File(path, "w") as file:
            file.create_dataset("town", data=[f"t{int(x)}" for x in X[:, 0]], **how)
            file.create_dataset("y", data=Y, **how)
    assert digest("lzf.h5") == digest("plain.h5")
    with h5py.File("lzf.h5", "a") as file:
        file["y"].id.write_direct_chunk((0,), b"\xff\xff\xff")
    assert "damaged" in refuse(job("lzf.h5"))


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_blosc_is_named_with_the_way_to_convert_it(layout, monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", "nowhere")
    pd.DataFrame(X, columns=list("abc")).assign(y=Y).to_hdf(
        "t.h5", key="t", format=layout, complevel=5, complib="blosc"
    )
    error = refuse(job("t.h5"))
    assert "blosc" in error
    assert "ptrepack" in error


def test_locks_on_the_files_behind_another_do_not_matter():
    expected = digest(write("source.h5"))
    with h5py.File("linked.h5", "w") as file:
        file.update(X=h5py.ExternalLink("source.h5", "X"), y=Y)
    write_virtual("nested.h5", write_virtual("virtual.h5", "linked.h5"))
    with Path("source.h5").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert [digest(path) for path in ["linked.h5", "nested.h5"]] == [expected] * 2


def lose_the_dataset():
    with h5py.File("b.h5", "a") as file:
        del file["X"]


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda: Path("b.h5").unlink(), "is gone"),
        (lambda: os.truncate("b.h5", 3000), "cannot be read"),
        (lose_the_dataset, "cannot be read"),
        (lambda: write("b.h5", slice(10)), "another shape"),
    ],
)
def test_a_source_that_is_not_whole_is_refused_at_any_depth(harm, words, monkeypatch):
    monkeypatch.setenv("HDF5_VDS_PREFIX", "${ORIGIN}")
    write_virtual("virtual.h5", write("a.h5", slice(300)), write("b.h5", slice(300, None)))
    write_virtual("nested.h5", "virtual.h5")
    harm()
    for path in ["virtual.h5", "nested.h5"]:
        assert f"'X' in 'b.h5' {'has ' * (words == 'another shape')}{words}" in refuse(job(path))


def test_a_source_that_another_program_is_writing_is_refused():
    with h5py.File("source.h5", "w", libver=("v110", "v110")) as file:
        file["X"] = X
        file.flush()
        assert "close any program" in refuse(job(write_virtual("virtual.h5", "source.h5")))


def test_more_sources_than_descriptors_are_read_or_refused():
    sources = [write(f"{n}.h5", slice(5 * n, 5 * n + 5)) for n in range(120)]
    command = [COPPICE, "run", save_job(job(write_virtual("virtual.h5", *sources))), "--output", "out"]
    assert "Too many open files" in launch(["prlimit", "--nofile=64:64", *command], status=2)[1]
    launch(["prlimit", "--nofile=64:1000", *command])
    assert digest(write("plain.h5")) in Path("out/summary.json").read_text()


def test_a_gap_among_numbered_sources_is_refused():
    for block in range(3):
        write(f"part-{block}.h5", slice(200 * block, 200 * block + 200))
    with h5py.File("virtual.h5", "w") as file:
        file["y"] = Y
        space = h5py.h5s.create_simple(X.shape, (h5py.h5s.UNLIMITED, 3))
        space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (200, 1), (200, 3))
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_virtual(space, b"part-%b.h5", b"X", h5py.h5s.create_simple((200, 3)))
        h5py.h5d.create(file.id, b"X", h5py.h5t.NATIVE_DOUBLE, space, creation)
    assert digest("virtual.h5") == digest(write("plain.h5"))
    Path("part-1.h5").unlink()
    assert "'part-1.h5' is gone" in refuse(job("virtual.h5"))


def test_raw_storage_that_is_cut_short_is_refused():
    assert digest(write("t.h5", external="raw.bin")) == digest(write("plain.h5"))
    os.truncate("raw.bin", X.nbytes - 8)
    assert "'raw.bin', which is gone or cut short" in refuse(job("t.h5"))
