"""Wrong input gives one message that names its cause, exit status 2, and no output."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import sample_tables
from program import COPPICE, MPIRUN, coppice, launch, refuse, run, save_job

GOOD = sample_tables.one_fit("good.h5", n_estimators=2)


def cut_short(path):
    Path(path).write_bytes(Path("good.h5").read_bytes()[:20_000])


@pytest.fixture(autouse=True)
def files(in_an_empty_folder):
    columns = sample_tables.make("binary", 1200)
    x, y = columns["X"], columns["y"]
    last_row = np.arange(1200) == 1199  # only the last rank reads it
    sample_tables.save("good.h5", **columns, debt=np.where(last_row, -1.0, 1.0), rare=last_row.astype(int))
    sample_tables.save("uneven.h5", X=x, y=y[:1111])
    sample_tables.save("narrow.h5", X=x[:, :5], y=y)
    sample_tables.save("wider.h5", X=np.column_stack([np.arange(1200), x]), y=y)
    sample_tables.save("six.h5", X=x[:6], y=np.arange(6) / 7)
    sample_tables.save("grades.h5", X=x, y=np.arange(1200) % 7)
    sample_tables.save("empty.h5", X=x[:0], y=y[:0])
    cut_short("truncated.h5")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (["model.params.learning_rat=0.1"], ["learning_rat", "learning_rate"]),
        (["model.params.colsample_bytree=7"], ["colsample_bytree", "7"]),
        (["model.params.max_bin=300"], ["max_bin", "256"]),
        (["model.type=forest", "model.params.gamma=1"], ["gamma"]),
        (["search.scoring=auc"], ["roc_auc"]),
        (["search.scoring=roc_auc", "data.label=rare"], ["fold"]),
        (["data.train=nowhere.h5"], ["nowhere.h5"]),
        (["data.label=outcome"], ["outcome", "good.h5"]),
        (["data.train=uneven.h5"], ["uneven.h5", "111"]),
        (["data.train=truncated.h5"], ["truncated.h5"]),
        (["data.train=[good.h5, truncated.h5]"], ["truncated.h5"]),
        (["data.train=empty.h5"], ["rows"]),
        (["data.train=grades.h5"], ["model.task"]),
        (["data.test=narrow.h5"], ["narrow.h5"]),
        (["data.test=wider.h5"], ["wider.h5", "without names"]),
        (["data.train=six.h5", "search.cv=6"], ["r2", "one row"]),
        (["data.weight=debt"], ["debt"]),
    ],
    ids=lambda words: " ".join(words),
)
def test_one_message_on_any_number_of_ranks(changes, words):
    flags = [flag for change in changes for flag in ("--set", change)]
    message = refuse(GOOD, *flags)
    for word in words:
        assert word in message
    assert "HDF5-DIAG" not in message
    among_three = refuse(GOOD, *flags, ranks=3)
    assert among_three.replace(" on any of the 3 ranks", "").count(message.strip()) == 1
    assert "MPI_ABORT" not in among_three


def test_a_mistake_in_a_job_file_is_given_with_its_line():
    Path("typo.yaml").write_text("data:\n  train: good.h5\n  lable: y\n")
    _, message = coppice("run", "typo.yaml", status=2)
    assert "typo.yaml, line 3" in message
    assert "label" in message
    assert not Path("runs").exists()


@pytest.mark.parametrize(("train", "broken"), [("part-1.h5", "part-1.h5"), ("part-*.h5", "part-2.h5")])
def test_a_file_that_is_broken_on_the_disk_of_one_rank(train, broken, tmp_path):
    job = save_job(sample_tables.one_fit(train, n_estimators=2))
    command = list(MPIRUN)
    for rank in range(3):
        disk = tmp_path / f"disk-{rank}"
        disk.mkdir()
        shutil.copy("good.h5", disk / "part-1.h5")
        command += ["-n", 1, "--wdir", disk, COPPICE, "run", job, "--output", tmp_path / "out", ":"]
    cut_short(f"disk-2/{broken}")
    _, message = launch(command[:-1], status=2)
    assert sum(broken in line for line in message.splitlines()) == 1
    assert "HDF5-DIAG" not in message
    assert not list(Path("out").glob("*"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_forest_beyond_the_memory_limit_names_a_parameter_to_lower(ranks):
    rng = np.random.default_rng(0)
    noise = sample_tables.save("noise.h5", X=rng.random((20_000, 4)), y=rng.integers(0, 30, 20_000))
    job = sample_tables.one_fit(noise, "forest", "multiclass", n_estimators=5000) | {
        "run": {"memory_limit": "300MiB"}
    }
    message = refuse(job, ranks=ranks)
    assert any(name in message for name in ("n_estimators", "max_depth", "min_samples_leaf"))
    assert run(job, "--set", "model.params.n_estimators=3", ranks=ranks).summary["status"] == "done"


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_forest_search_with_many_cuts_keeps_to_the_memory_limit(ranks):
    rng = np.random.default_rng(0)
    noise = sample_tables.save("noise.h5", X=rng.random((60_000, 3)), y=rng.random(60_000))
    grid = {"max_depth": [30, 40, 50, None], "min_samples_split": [2, 3, 4, 5]}
    limit = 200 << 20
    job = sample_tables.one_fit(noise, "forest", "regression", n_estimators=8) | {
        "search": {"grid": grid, "cv": 2},
        "run": {"memory_limit": f"{limit}B"},
    }
    assert max(run(job, ranks=ranks).summary["peak_memory_bytes"]) < limit


def test_a_fit_with_no_room_says_what_the_limit_is():
    assert "may use 1.5 MiB" in refuse(GOOD, "--set", "run.memory_limit=1.5MiB", ranks=2)


def test_targets_that_float32_blurs_are_refused_and_a_class_without_weight_is_warned_of():
    x = sample_tables.make("binary", 100)["X"]
    odd = np.arange(100) % 2
    sample_tables.save("odd.h5", X=x, y=1e9 + x[:, 0].astype(float), plain=x[:, 0] + 0.1, odd=odd, weight=odd)

    def warnings(**data):
        job = sample_tables.one_fit("odd.h5", n_estimators=1)
        return " ".join(run(job | {"data": job["data"] | data}, ranks=2).summary["warnings"])

    _, error = coppice("run", save_job(sample_tables.one_fit("odd.h5")), ranks=2, status=2)
    assert "subtract 99999999" in error
    assert "float32" not in warnings(label="plain")
    assert "class '0' has no training row" in warnings(label="odd", weight="weight")


@pytest.mark.parametrize("data", ["narrow.h5", "wider.h5"])
def test_predict_refuses_data_with_other_columns(data):
    model = run(GOOD).folder
    _, message = coppice("predict", model, data, "--output", "p.csv", ranks=2, status=2)
    assert data in message
    assert not list(Path().glob("*p.csv*"))
