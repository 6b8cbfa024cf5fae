"""A rerun in the same folder takes up what is saved, and ends with the bits of an uninterrupted job."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import sample_tables
import searches
from program import (
    COPPICE,
    EMULATED,
    HANG_SECONDS,
    MPI_ON_THIS_MACHINE,
    MPIRUN,
    ROOT,
    Results,
    coppice,
    run,
    save_job,
)

OUT = Path("out")
AT_ONCE = ["--set", "run.time_limit=0s"]


def start(job, *flags, ranks=1, program=COPPICE, device="cpu"):
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    return subprocess.Popen(
        [*launcher, program, "run", save_job(job), "--output", OUT, "--quiet", "--device", device, *flags],
        env=os.environ | MPI_ON_THIS_MACHINE,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def ends_with(process, *statuses):
    try:
        _, errors = process.communicate(timeout=HANG_SECONDS)
    finally:
        process.terminate()
    assert process.returncode in statuses, errors
    return Results(OUT, errors)


def rerun(job, *flags, **how):
    return ends_with(start(job, *flags, **how), 0)


@pytest.mark.parametrize("kind", searches.KINDS)
def test_a_job_that_is_stopped_after_every_round_gets_there(kind):
    job = searches.job_of(kind)
    whole = run(job)
    layouts = [(2, "run.ranks_per_fit=all"), (1, "run.threads=2"), (2, "run.ranks_per_fit=1")]
    trees = 0
    for ranks, setting in itertools.chain(layouts, itertools.repeat((1, "run.threads=1"))):
        process = start(job, *AT_ONCE, "--set", setting, ranks=ranks)
        summary = ends_with(process, 0, 75).summary
        trees += summary["trees_grown"]
        if process.returncode == 0:
            break
        assert summary["status"] == "stopped"
        assert summary["trees_grown"] > 0
        assert trees <= whole.summary["trees_grown"]
    assert trees == whole.summary["trees_grown"]
    assert searches.all_bits(OUT) == searches.all_bits(whole.folder)


def test_a_stopped_job_shows_its_finished_candidates_and_resumes_on_another_device():
    job = searches.job_of("grid")
    stopped = ends_with(start(job, *AT_ONCE, "--threads", "1"), 75)
    assert "time limit" in stopped.log
    shown, plain = stopped.csv("cv_results"), run(job)
    is_finished = shown.filter(like="_test_").notna().any(axis=1)
    assert set(shown.param_n_estimators[is_finished]) == {1}  # one batch has had its first round
    scores = [table.filter(like="mean_test_")[is_finished] for table in (shown, plain.csv("cv_results"))]
    assert scores[0].equals(scores[1])
    assert stopped.summary["best_score"] == pytest.approx(shown.mean_test_roc_auc.max())
    assert stopped.summary["model_digest"] is None
    resumed = rerun(job, ranks=2, device="cuda", program=EMULATED)
    assert searches.all_bits(resumed.folder) == searches.all_bits(plain.folder)


def wait_for(condition, process):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.005)


def endless_job():
    train = sample_tables.save("d.h5", **sample_tables.make("binary", 300))
    job = sample_tables.one_fit(train, n_estimators=10**8, max_depth=2, learning_rate=0.001)
    return job | {"run": {"checkpoint_every": "0s"}}


def ranks_of(launcher):
    ranks = psutil.Process(launcher.pid).children()
    return {int(rank.environ()["OMPI_COMM_WORLD_RANK"]): rank for rank in ranks}


def has_saved_trees():
    return sum(path.stat().st_size for path in OUT.glob("checkpoint/*")) > 5000


@pytest.mark.parametrize(("team", "victim"), [("all", 1), (1, 0), (2, 3)])
def test_a_signal_to_one_rank_stops_them_all_even_in_an_idle_team(team, victim):
    process = start(endless_job(), "--set", f"run.ranks_per_fit={team}", ranks=4 if team == 2 else 2)
    wait_for(has_saved_trees, process)
    ranks_of(process)[victim].send_signal(signal.SIGUSR1)
    stopped = ends_with(process, 75)
    assert "USR1" in stopped.log
    longer = ["--set", f"model.params.n_estimators={stopped.summary['trees_grown'] + 2}"]
    resumed = rerun(endless_job(), *longer)
    assert resumed.summary["trees_grown"] == 2
    assert resumed.bits() == run(endless_job(), *longer).bits()


def test_an_idle_team_outlasts_the_timeout_but_a_stalled_one_ends_the_job():
    process = start(
        endless_job(), "--set", "run.ranks_per_fit=1", "--set", "run.collective_timeout=2s", ranks=2
    )
    wait_for(has_saved_trees, process)
    idle = ranks_of(process)[1]
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(timeout=2.5)
    idle.suspend()
    assert "team of rank 1: rank 1 (" in ends_with(process, 1).log


def test_a_killed_fit_goes_on_from_its_checkpoint_even_if_that_is_torn():
    process = start(endless_job())
    wait_for(has_saved_trees, process)
    process.kill()
    ends_with(process, -signal.SIGKILL)
    trees = max(OUT.glob("checkpoint/*"), key=lambda path: path.stat().st_size)
    trees.write_bytes(trees.read_bytes()[:3000])
    resumed = rerun(endless_job(), "--set", "model.params.n_estimators=40")
    assert 0 < resumed.summary["trees_grown"] < 40
    assert resumed.bits() == run(endless_job(), "--set", "model.params.n_estimators=40").bits()


def test_labels_that_change_before_the_table_is_read_for_another_max_bin_are_refused():
    job = endless_job() | {"search": {"cv": 2, "grid": {"max_bin": [8, 16]}}}
    process = start(job, "--set", "model.params.n_estimators=3000", "--threads", "1")
    wait_for(has_saved_trees, process)
    process.send_signal(signal.SIGSTOP)
    columns = sample_tables.make("binary", 300)
    Path(sample_tables.save("new.h5", **columns | {"y": 1 - columns["y"]})).replace("d.h5")
    process.send_signal(signal.SIGCONT)
    assert "changed while the job ran" in ends_with(process, 2).log


@pytest.fixture
def job():
    job = sample_tables.one_fit(sample_tables.save("d.h5", **searches.columns()), n_estimators=3, max_bin=16)
    return job | {"search": {"grid": {"max_depth": [2, 3]}, "cv": 2, "refit": False}}


@pytest.mark.parametrize(
    ("first", "second", "new_trees"),
    [
        ("search.refit=true", "search.refit=true", 0),
        ("seed=0", "search.grid.max_depth=[1, 2, 3]", 2 * 3),
        ("data.label=[y]", "data.label=[z, y]", 4 * 3),
        ("seed=0", "model.threshold=0.2", 4 * 3),
        ("seed=0", "data.positive_label=0", 4 * 3),
        ("seed=0", "search.scoring=f1", 4 * 3),
    ],
)
def test_a_changed_job_fits_what_is_new_and_no_more(job, first, second, new_trees):
    job["search"]["refit"] = first == second
    rerun(job, "--set", first)
    changed, fresh = rerun(job, "--set", second), run(job, "--set", second)
    assert changed.summary["trees_grown"] == new_trees
    for search in ["z", "y"] if "label=[" in second else ["."]:
        assert Results(OUT / search, "").bits() == Results(fresh.folder / search, "").bits()


def test_more_random_draws_fit_only_the_new_ones(job):
    job["search"] |= {"strategy": "random", "n_iter": 3, "grid": {"gamma": {"uniform": [0, 1]}}}
    rerun(job)
    assert rerun(job, "--set", "search.n_iter=4").summary["trees_grown"] == 2 * 3


@pytest.mark.parametrize(
    ("change", "word"), [("seed=1", "seed"), ("search.cv=3", "folds"), ("X", "data"), ("y", "labels")]
)
def test_other_data_folds_or_seed_are_refused_until_fresh(job, change, word):
    before = rerun(job).bits()
    flags = ["--set", change] if "=" in change else []
    if not flags:
        columns = searches.columns()
        columns[change][7] = 1 - columns[change][7]
        sample_tables.save("d.h5", **columns)
    _, message = coppice("run", save_job(job), "--output", OUT, *flags, ranks=2, status=2)
    assert word in message
    assert "--fresh" in message
    assert Results(OUT, "").bits() == before
    assert rerun(job, *flags, "--fresh").summary["trees_grown"] == (18 if word == "folds" else 12)


def test_a_checkpoint_of_format_1_is_resumed():
    """It is of this job, stopped in the refit. Never rewrite it."""
    kept = ROOT / "tests/jobs/checkpoint_format1"
    job = json.loads((kept / "job.json").read_text())
    shutil.copy(kept / "train.h5", ".")
    shutil.copytree(kept / "checkpoint", OUT / "checkpoint")
    resumed = rerun(job)
    assert resumed.summary["trees_grown"] == 2
    assert resumed.bits() == run(job).bits()
