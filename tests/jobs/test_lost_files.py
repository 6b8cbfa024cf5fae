"""No command's output takes the place of its inputs, of a model's data, or of any job's results."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from program import COPPICE, HANG_SECONDS, MPI_ON_THIS_MACHINE, MPIRUN, coppice, launch, save_job

TABLE = pd.DataFrame({"x": np.arange(60), "y": np.arange(60) % 7 / 2})


def job(train, **data):
    return {"data": {"train": train, **data}, "model": {"params": {"n_estimators": 2}}}


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refusal(*arguments, ranks=1):
    before = files()
    _, error = coppice(*arguments, status=2, ranks=ranks)
    assert files() == before
    return error


@pytest.fixture
def project():
    Path("parts").mkdir()
    for name in ["parts/a.csv", "test.csv", "validation.csv", "new.csv"]:
        TABLE.to_csv(name, index=False)
    TABLE[["x"]].assign(z=1).to_csv("side.csv", index=False)
    sql = "SELECT x, y FROM part JOIN 'side.csv' USING (x) ORDER BY x"
    spec = save_job(job("parts", test="test.csv", validation="validation.csv", sql_per_file=sql))
    coppice("run", spec, "--output", "out")
    return spec


@pytest.mark.parametrize("command", ["predict", "encode"])
def test_new_rows_spare_the_data_and_all_results(project, command):
    coppice("run", project, "--output", "out")
    shutil.copy("out/model.h5", "best.h5")
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns(".coppice"))
    Path("link.csv").symlink_to("parts/a.csv")
    start = [command, "out", "new.csv", "--after-sql", "--output"]
    for victims, words in [
        (["new.csv"], "this command reads"),
        (["link.csv", "test.csv", "validation.csv", "side.csv"], "trained or scored on"),
        (["best.h5"], "a model"),
        (["out/history.csv", "out/previous/history.csv", "copy/test_predictions.csv"], "a job's results"),
    ]:
        for victim in victims:
            assert words in refusal(*start, victim)
    for _ in range(2):
        coppice(*start, "out/mine.csv")


@pytest.mark.usefixtures("project")
def test_an_export_spares_results_and_replaces_its_own_kind():
    assert "a job's results" in refusal("export", "out", "--output", "out/summary.json", ranks=2)
    for _ in range(2):
        coppice("export", "out", "--output", "summary.json")


def test_the_training_data_is_found_from_another_directory(monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    TABLE.to_csv("train.csv", index=False)
    coppice("run", save_job(job("train.csv")), "--output", "../out")
    monkeypatch.chdir("..")
    TABLE.to_csv("new.csv", index=False)
    assert "trained" in refusal("predict", "out", "new.csv", "--output", "project/train.csv")


def test_what_another_rank_reads_is_spared(project):
    Path("node").mkdir()
    TABLE.to_csv("node/more.csv", index=False)
    command = [COPPICE, "predict", "out", "more.csv", "--after-sql", "--output", "node/more.csv"]
    before = files()
    _, error = launch(
        [*MPIRUN, "-n", 1, *command, ":", "-n", 1, "--wdir", Path("node").resolve(), *command], 2
    )
    assert "'more.csv' of rank 1" in error
    assert files() == before


def test_a_file_whose_name_the_query_computes_is_spared(project):
    TABLE.to_csv("new-side.csv", index=False)
    sql = "FROM read_csv(replace(getvariable('file'), '.', '-side.'))"
    spec = save_job(job("new.csv", sql_per_file=sql))
    command = ["predict", "out", spec, "--after-sql", "--output", "new-side.csv"]
    assert "data.sql_per_file reads" in refusal(*command, ranks=2)

    Path("out/history.csv").touch()
    sql = "SELECT x, y FROM part, (FROM read_csv('out/history.' || 'csv') LIMIT 1)"
    spec = save_job(job("new.csv", sql_per_file=sql))
    assert "data.sql_per_file reads" in refusal("run", spec, "--output", "out", "--fresh")


@pytest.mark.parametrize("link", ["external", "virtual"])
def test_convert_spares_the_files_behind_its_input_and_the_jobs_test_rows(link):
    TABLE.to_csv("t.csv", index=False)
    coppice("convert", "t.csv", "--output", "t.h5")
    with h5py.File("view.h5", "w") as file, h5py.File("t.h5") as source:
        file["y"] = TABLE.y
        layout = h5py.VirtualLayout(source["x"].shape, source["x"].dtype)
        layout[:] = h5py.VirtualSource(source["x"])
        if link == "virtual":
            file.create_virtual_dataset("x", layout)
        else:
            file["x"] = h5py.ExternalLink("t.h5", "x")
    assert "holds data of 'view.h5'" in refusal("convert", "view.h5", "--output", "t.h5", ranks=2)
    assert "the job reads" in refusal("convert", save_job(job("t.csv", test="t.h5")), "--output", "t.h5")


@pytest.mark.parametrize("flags", [[], ["--fresh"]])
def test_a_run_spares_its_input_among_earlier_results(project, flags):
    stacked = save_job(job("out/test_predictions.csv", label="label"))
    assert "out/test_predictions.csv" in refusal("run", stacked, "--output", "out", *flags)
    coppice("run", project, "--output", "out")
    assert "out/previous/job.yaml" in refusal("run", "out/previous/job.yaml", *flags)


@pytest.mark.usefixtures("project")
def test_the_job_file_of_a_folder_runs_there_and_stays():
    own = Path("out/job.yaml")
    before = own.stat().st_ino, own.read_text()
    for flags in ([], ["--fresh", "--threads", 1], []):
        coppice("run", own, *flags)
        assert (own.stat().st_ino, own.read_text()) == before
    assert "its own job file" in refusal("run", own, "--fresh", "--set", "seed=5")
    shutil.copy(own, "copy.yaml")
    coppice("run", "copy.yaml", "--fresh", "--set", "seed=5")
    assert "seed: 5" in own.read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict", signal.SIGINT),
        ("predict", signal.SIGTERM),
        ("generate", signal.SIGHUP),
        ("generate", signal.SIGTERM),
    ],
)
def test_an_interrupted_command_leaves_no_partial_file(command, cause):
    words = ["dense", "--rows", 10**9]
    if command == "predict":
        with h5py.File("endless.h5", "w") as file:
            file.create_dataset("x", (10**11,), "float32", chunks=(10**5,))
        TABLE.to_csv("t.csv", index=False)
        coppice("run", save_job(job("t.csv")), "--output", "out")
        words = ["out", "endless.h5"]
    Path("target").mkdir()
    line = [COPPICE, command, *map(str, words), "--output", "target/rows.csv", "--quiet"]
    with subprocess.Popen(line, env=os.environ | MPI_ON_THIS_MACHINE) as process:
        deadline = time.monotonic() + HANG_SECONDS
        try:
            while not has_bytes(Path("target")):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.01)
        finally:
            process.send_signal(cause)
    assert process.returncode in (-cause, 75)
    assert not list(Path("target").iterdir())


def has_bytes(folder):
    try:
        return any(path.stat().st_size > 0 for path in folder.iterdir())
    except FileNotFoundError:
        return False
