"""The choice of device and threads, and whole jobs through the CUDA sources, emulated on the CPU."""

import os
import subprocess

import pytest

import sample_tables
from program import COPPICE, EMULATED, launch, refuse, run, save_job


@pytest.fixture
def small_job():
    return sample_tables.one_fit(
        sample_tables.save("d.h5", **sample_tables.make("binary", 200)), n_estimators=2
    )


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.mark.parametrize("case", sample_tables.CASES)
def test_emulated_cuda_gives_the_cpus_bits(case, monkeypatch):
    job = sample_tables.case_job(case, rows=300, trees=2, folds=2)
    job["model"]["params"].setdefault("max_depth", 4)
    job["model"]["params"].setdefault("max_bin", 40)
    expected = run(job).bits()
    for ranks in (1, 3):
        monkeypatch.setenv("COPPICE_EMULATION_SEED", str(ranks))  # shuffles the order of blocks and threads
        emulated = run(job, ranks=ranks, device="cuda", program=EMULATED)
        assert emulated.summary["device"] == "cuda"
        assert emulated.bits() == expected, f"{ranks} ranks"


@pytest.mark.parametrize("metrics", [["logloss", "error"], ["logloss", "auc"]])
def test_emulated_cuda_gives_the_cpus_history_with_class_zero_positive(small_job, metrics):
    small_job["data"] |= {"positive_label": 0, "validation": small_job["data"]["train"]}
    small_job["model"]["params"] |= {"eval_metric": metrics, "max_depth": 2}
    expected = run(small_job).bits()
    assert "history.csv" in expected
    assert run(small_job, ranks=2, device="cuda", program=EMULATED).bits() == expected


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_emulated_cuda_stops_early_where_the_cpu_does(task):
    train = sample_tables.save("d.h5", **sample_tables.make(task, 200))
    params = {
        "n_estimators": 30,
        "early_stopping_rounds": 2,
        "learning_rate": 1,
        "max_depth": 2,
        "max_bin": 8,
    }
    job = {
        "data": {"train": train, "features": ["X"], "test_size": 0.2},
        "model": {"task": task, "params": params},
        "search": {"grid": {"reg_lambda": [1]}, "cv": 2},
    }
    assert run(job, ranks=2, device="cuda", program=EMULATED).bits() == run(job).bits()


def test_a_gpu_that_hangs_ends_the_job_with_an_error(small_job, monkeypatch):
    monkeypatch.setenv("COPPICE_EMULATION_FAULT", "cuda_stall 0")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # what the GPU may still use is left alone
    small_job["run"] = {"collective_timeout": "1s"}
    done = subprocess.run(
        [EMULATED, "run", save_job(small_job), "--device", "cuda"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1
    assert "the GPU" in done.stderr


@pytest.mark.usefixtures("no_gpu")
def test_without_a_gpu_auto_takes_the_cpu(small_job):
    assert run(small_job, ranks=2, device="auto").summary["device"] == "cpu"


@pytest.mark.usefixtures("no_gpu")
@pytest.mark.parametrize("ranks", [1, 2])
def test_without_a_gpu_cuda_is_refused(small_job, ranks):
    assert "cuda" in refuse(small_job, "--device", "cuda", ranks=ranks).lower()


def test_threads_beyond_a_ranks_share_are_lowered(small_job):
    results = run(small_job, "--threads", 1000, ranks=2)
    assert results.summary["threads"] <= max(1, len(os.sched_getaffinity(0)) // 2)
    assert "run.threads is lowered from 1000" in results.log


def test_a_rank_bound_to_one_core_of_an_idle_node_is_told_the_fix(small_job):
    def warned(binding):
        printed = launch(["mpirun", "--bind-to", binding, "-n", 1, COPPICE, "run", save_job(small_job)])
        return "--bind-to none" in "".join(printed)

    assert not warned("none")
    if run(small_job).summary["threads"] < 2:
        pytest.skip("this machine has no second core to leave idle")
    assert warned("hwthread")
