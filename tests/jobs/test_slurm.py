"""The scripts in slurm/, unchanged, on a real Slurm."""

import fcntl
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import sample_tables
from cluster import wait_for
from faults import finish, is_paused, leased, pause_in_training, search_job
from program import COPPICE, EMULATED, ROOT, Results, save_job

SMALL = ["--ntasks-per-node=1", "--cpus-per-task=1"]
PROGRAM = {"COPPICE": COPPICE}


def script(name):
    return ROOT / "slurm" / f"{name}.sbatch"


def results(folder="out"):
    return Results(Path(folder), "")


def submit_paused(slurm, job, *flags, launcher="srun"):
    environment = PROGRAM | pause_in_training("out") | {"LAUNCHER": launcher}
    submitted = slurm.submit(*SMALL, script("cpu"), save_job(job), "--output", "out", *flags, env=environment)
    wait_for(lambda: is_paused() or submitted.facts()["JobState"] == "FAILED", "the pause")
    return submitted


@pytest.mark.parametrize(("launcher", "whom"), [("srun", []), ("mpirun", ["--batch"])])
def test_a_signalled_job_requeues_itself_and_gives_the_plain_result(slurm, launcher, whom):
    job = search_job(".")
    submitted = submit_paused(slurm, job, "--fresh", launcher=launcher)
    slurm.call("scancel", "--signal=USR1", *whom, submitted.number)
    plain = finish(job, "plain")
    assert submitted.wait() == ("COMPLETED", 0, 1), submitted.log
    assert "the signal USR1" in submitted.log
    assert submitted.log.count("the Slurm job ends in") == 2
    assert results().bits() == plain.bits()
    assert results().summary["ranks"] == 2
    assert results().summary["trees_grown"] < plain.summary["trees_grown"], "--fresh was applied again"


def test_a_signal_while_the_rows_are_read_ends_in_a_requeue(slurm):
    job = search_job(".", trees=3)
    with leased("train.h5") as file:
        submitted = slurm.submit(*SMALL, script("cpu"), save_job(job), "--output", "out", env=PROGRAM)
        wait_for(lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "a rank to open the file")
        slurm.call("scancel", "--signal=USR1", "--batch", submitted.number)
        wait_for(lambda: "while the data was being read" in submitted.log, "the stop")
    assert submitted.wait() == ("COMPLETED", 0, 1), submitted.log
    assert results().summary["ranks_per_fit"] == 1


def test_the_mpi_plug_in_that_the_user_names_is_kept(slurm):
    environment = PROGRAM | {"SLURM_MPI_TYPE": "none"}
    submitted = slurm.submit(*SMALL, script("cpu"), save_job(search_job(".")), env=environment)
    assert submitted.wait()[0] == "FAILED"
    assert "2 copies of coppice were started" in submitted.log


def test_a_cancelled_job_is_not_requeued(slurm):
    submitted = submit_paused(slurm, search_job("."))
    slurm.call("scancel", submitted.number)
    state, _, restarts = submitted.wait()
    assert (state, restarts) == ("CANCELLED", 0), submitted.log


def test_requeues_have_a_cap_and_errors_get_none(slurm):
    """A step that ends this quickly also tends to leave PMIx's socket behind, in the way of its successor."""
    path = save_job(search_job("."))
    capped = slurm.submit(
        *SMALL, script("cpu"), path, "--set", "run.time_limit=0.001s", env=PROGRAM | {"MAX_REQUEUES": 1}
    )
    wrong = slurm.submit(
        *SMALL, script("cpu"), path, "--set", "data.label=absent", "--output", "x", env=PROGRAM
    )
    assert wrong.wait() == ("FAILED", 2, 0), wrong.log
    assert capped.wait() == ("FAILED", 75, 1), capped.log
    assert "Not finished after 1 requeues" in capped.log


def test_each_rank_takes_a_gpu_of_its_own(slurm):
    job = search_job(".", trees=2, device="auto")
    layout = ["--ntasks-per-node=2", "--gpus-per-node=2", "--cpus-per-task=1"]
    emulated = slurm.submit(
        *layout, script("gpu"), save_job(job), "--output", "out", env={"COPPICE": EMULATED}
    )
    crowded = slurm.submit(
        *layout, script("gpu"), save_job(job), env={"COPPICE": EMULATED, "COPPICE_EMULATION_GPUS": 1}
    )
    assert emulated.wait() == ("COMPLETED", 0, 0), emulated.log
    assert (results().summary["device"], results().summary["ranks"]) == ("cuda", 4)
    assert results().bits() == finish(job, "plain", "--device", "cpu").bits()
    assert crowded.wait() == ("FAILED", 2, 0), crowded.log
    assert "this Slurm job holds GPUs, but ranks 0 and 1 would share a GPU" in crowded.log


def test_staged_shards_give_the_plain_result_and_are_removed(slurm):
    job = search_job(".", trees=3)
    Path("my shards/more").mkdir(parents=True)
    for seed, name in enumerate(["part-1.h5", "part-2.h5", "part-10.h5", "more/part 0.h5", "_skipped.h5"]):
        sample_tables.save(f"my shards/{name}", **sample_tables.make("binary", 100, seed))
    environment = PROGRAM | {"LOCAL_DISK": Path("local").resolve()}
    submitted = slurm.submit(
        *SMALL, script("staged"), "my shards", save_job(job), "--output", "out", env=environment
    )
    assert submitted.wait() == ("COMPLETED", 0, 0), submitted.log
    assert results().bits() == finish(job, "plain", "--set", "data.train=my shards").bits()
    assert not list(Path("local").iterdir())


def test_the_scaling_benchmark_writes_its_table_and_plot(slurm):
    shutil.copytree(ROOT / "slurm", "slurm")
    sizes = {"ROWS": 500, "STRONG_PARTS": 3, "TREES": 3}
    submitted = slurm.submit(
        *SMALL, "slurm/scaling.sbatch", "scaling", "--device", "cpu", env=PROGRAM | sizes
    )
    assert submitted.wait() == ("COMPLETED", 0, 0), submitted.log
    table = pd.read_csv("scaling/scaling.csv")
    assert table[["scaling", "ranks", "rows"]].to_numpy().tolist() == [
        ["strong", 1, 1500],
        ["strong", 2, 1500],
        ["weak", 1, 500],
        ["weak", 2, 1000],
    ]
    assert table.efficiency.to_numpy() == pytest.approx(table.speedup / table.ranks, abs=1e-3)
    assert len(ElementTree.parse("scaling/scaling.svg").findall("{*}circle")) == 4


def test_srun_without_mpi_is_caught_unless_it_starts_one_copy(slurm):
    doctor = [COPPICE, "doctor", "--device", "cpu"]
    unwired = slurm.call("srun", "--mpi=none", "--ntasks=2", *doctor, check=False)
    assert unwired.returncode == 2
    assert "2 copies of coppice were started" in unwired.stderr
    assert "1 rank" in slurm.call("srun", "--mpi=none", "--ntasks=1", *doctor).stdout
    assert "on 2 nodes" in slurm.call("srun", "--mpi=pmix", "--nodes=2", *doctor).stdout


def test_the_scripts_launch_and_requeue_alike():
    """Each stands alone, so that a user can copy it; what the tests show of one must hold for all."""
    texts = [script(name).read_text() for name in ("cpu", "gpu", "staged")]
    assert (
        len(
            {
                text[text.index("# The MPI plug-in") :].replace("on_each_node remove_share || true\n", "")
                for text in texts
            }
        )
        == 1
    )
