"""Whatever stops a job, it ends with one clear message, and a rerun finishes it with the same bits."""

import os
import signal
import socket
import time
from pathlib import Path

import pytest

from faults import fault, finish, leased, pause_in_training, paused, search_job
from program import COPPICE, EMULATED, MPIRUN, Results, coppice, launch, save_job

HOST = socket.gethostname()
LEASE_CHECK_SECONDS = 2  # a claim that was renewed more recently than this is trusted


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return finish(search_job(folder), folder / "out")


@pytest.fixture
def job():
    return search_job(".")


def check_resumes(job, plain, saved_some=True):
    resumed = finish(job, "out")
    assert resumed.bits() == plain.bits()
    assert not saved_some or resumed.summary["trees_grown"] < plain.summary["trees_grown"]


def own_lines(error):
    """Without the launcher's."""
    return [line for line in error.splitlines() if line.startswith(("error", "stopped"))]


@pytest.mark.parametrize(("name", "rank"), [("USR1", 1), ("TERM", 1), ("INT", 0)])
def test_a_signal_to_one_rank_saves_and_exits_75(job, plain, name, rank):
    with paused(job) as running:
        running.rank(rank).send_signal(signal.Signals[f"SIG{name}"])
        if rank != 0:
            running.go_on()
        status, error = running.end()
    assert status == 75
    assert [name in line for line in own_lines(error)] == [True]
    assert Results(Path("out"), "").summary["status"] == "stopped"
    check_resumes(job, plain)


def test_a_signal_before_the_data_is_read_is_not_lost(job, plain):
    Path("out/.coppice/new-of-a-dead-job").mkdir(parents=True)  # its removal is the first call
    with paused(job, ranks=1, environment=fault("pause", 0, "out")) as running:
        running.rank(0).send_signal(signal.SIGUSR1)
        assert running.end()[0] == 75
    check_resumes(job, plain, saved_some=False)


def test_a_stop_ends_a_read_that_hangs(job, monkeypatch):
    with leased("train.h5"):
        monkeypatch.setenv("SLURM_JOB_END_TIME", str(int(time.time()) + 4))
        _, error = coppice("run", save_job(job), ranks=2, status=75)
    assert "the end of the Slurm job came while the data was being read" in own_lines(error)[0]


def test_the_end_of_the_slurm_job_stops_it(job, plain):
    end = int(time.time()) + 3
    with paused(job, 1, pause_in_training("out") | {"SLURM_JOB_END_TIME": str(end)}) as running:
        time.sleep(max(0, end + 1 - time.time()))
        running.go_on()
        status, error = running.end()
    assert status == 75
    assert "the end of the Slurm job" in error
    check_resumes(job, plain)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_rank_ends_the_job_and_leaves_no_lock(job, plain, rank):
    with paused(job) as running:
        running.rank(rank).kill()
        assert running.end()[0] not in (0, 75)
    check_resumes(job, plain)


def test_a_stalled_rank_is_named(plain):
    job = search_job(".", collective_timeout="2s")
    with paused(job, ranks=3) as running:
        running.rank(1).suspend()
        running.go_on()
        status, error = running.end()
    assert status == 1
    assert [f"rank 1 ({HOST}) has stopped" in line for line in own_lines(error)] == [True]
    check_resumes(job, plain)


def test_a_stalled_rank_of_another_team_is_named_and_not_its_leader():
    with paused(search_job(".", trees=10**7, collective_timeout="2s", ranks_per_fit=2), ranks=4) as running:
        running.rank(3).suspend()
        running.go_on()
        status, error = running.end()
    assert status == 1
    assert f"rank 3 ({HOST}) has stopped" in own_lines(error)[0]


def test_fresh_discards_nothing_if_the_job_is_refused(job, plain):
    finish(job, "out")
    coppice("run", save_job(job), "--output", "out", "--fresh", "--set", "data.label=misspelt", status=2)
    assert Results(Path("out"), "").bits() == plain.bits()
    assert finish(job, "out").summary["trees_grown"] == 0
    assert finish(job, "out", "--fresh").summary["trees_grown"] == plain.summary["trees_grown"]
    assert not Path("out/previous").exists()


def test_a_failed_allocation_names_its_rank(job, plain):
    with paused(job) as running:
        running.rank(1).send_signal(signal.SIGUSR2)
        running.go_on()
        status, error = running.end()
    assert status == 1
    assert own_lines(error)[0].startswith(f"error on rank 1 ({HOST}): out of memory")
    check_resumes(job, plain)


def test_a_full_disk_names_the_rank_and_the_file(job, plain, monkeypatch):
    with monkeypatch.context() as patch:
        for name, value in fault("fill", 25, "out/checkpoint").items():
            patch.setenv(name, value)
        _, error = coppice("run", save_job(job), "--output", "out", ranks=2, status=1)
    (line,) = own_lines(error)
    assert line.startswith(f"error on rank 0 ({HOST}): cannot write out/checkpoint/")
    assert "No space left" in line
    check_resumes(job, plain)


def test_an_unwritable_folder_is_refused_at_once(job):
    Path("out").mkdir(0o555)
    # Root writes anywhere, unless it gives that right up.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    _, error = launch([*as_user, COPPICE, "run", save_job(job), "--output", "out"], status=2)
    assert f"'out' on {HOST}: Permission denied" in error


def test_a_folder_in_use_is_refused_and_its_job_goes_on(job, plain):
    with paused(job, ranks=1) as running:
        _, error = coppice("run", save_job(job), "--output", "out", "--fresh", status=2)
        assert f"in use by another job (process {running.process.pid} on {HOST})" in error
        running.go_on()
        assert running.end()[0] == 0
    assert Results(Path("out"), "").bits() == plain.bits()


def test_a_job_that_stood_still_and_lost_its_claim_leaves_the_next_ones_results_alone(job, plain):
    # Between two writes: one that is already under way cannot be held back.
    with paused(job, 1, pause_in_training("out") | {"FAULT_KIND": "pause_at_sync"}) as running:
        running.rank(0).suspend()
        (claim,) = Path("out/.coppice").glob("claim *")
        claim.unlink()  # as a job on another host does, once the lease is over
        check_resumes(job, plain)
        time.sleep(LEASE_CHECK_SECONDS)
        written = {path: path.read_bytes() for path in Path("out").glob("[!.]*/*")}
        running.rank(0).resume()
        running.go_on()
        status, error = running.end()
    assert status == 1
    assert "another job took it over" in error
    assert Results(Path("out"), "").bits() == plain.bits()
    assert {path: path.read_bytes() for path in Path("out").glob("[!.]*/*")} == written


@pytest.mark.parametrize(
    ("injected", "words"),
    [
        ("nccl_error 30", f"on rank 1 ({HOST}): NCCL failed"),
        ("nccl_stall 30", "the network or a GPU has stopped"),
        ("cuda_error 300", "an illegal memory access"),
    ],
)
def test_a_failure_of_one_emulated_gpu_ends_the_job(job, plain, injected, words):
    timeout = ["--set", "run.collective_timeout=3s"] if "stall" in injected else []
    command = [EMULATED, "run", save_job(job), "--output", "out", "--device", "cuda", *timeout]
    second = ["env", f"COPPICE_EMULATION_FAULT={injected}", *command]
    _, error = launch([*MPIRUN, "-n", 1, *command, ":", "-n", 1, *second], status=1)
    assert [words in line and HOST in line for line in own_lines(error)] == [True]
    check_resumes(job, plain)
