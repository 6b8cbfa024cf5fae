"""coppice doctor, and launchers that start copies without connecting them."""

import os
import re
import socket

import pytest

from program import COPPICE, EMULATED, coppice, launch


def test_it_shows_each_rank_the_versions_and_the_network():
    out, _ = coppice("doctor", "--device", "cpu", ranks=2)
    for rank in (0, 1):
        assert re.search(
            rf"^ +{rank} +{socket.gethostname()} +none +\d+ +\d+ +[\d.]+ GiB$", out, re.MULTILINE
        )
    for library in ("MPI", "HDF5", "Arrow", "duckdb"):
        assert re.search(rf"^ +{library} .*\d\.\d", out, re.MULTILINE)
    assert "right results" in out
    assert re.search(r"8 B +[\d.]+ [um]s\n(.*GB/s\n){3}", out)
    assert "NCCL time" not in out


def test_on_gpus_it_times_nccl_too():
    out, warnings = coppice("doctor", "--device", "cuda", ranks=2, program=EMULATED)
    assert out.count("EMULATED GPU") == 3
    assert "NCCL time" in out
    assert "not a GPU result" in warnings


def test_two_ranks_on_one_gpu_are_an_error_after_the_whole_report(monkeypatch):
    monkeypatch.setenv("COPPICE_EMULATION_GPUS", "1")
    out, error = coppice("doctor", "--device", "cuda", ranks=2, program=EMULATED, status=2)
    assert "MPI time" in out
    assert error.count("ranks 0 and 1 would share a GPU; start one rank per GPU") == 1


def test_a_missing_duckdb_is_a_warning_with_its_fix(monkeypatch):
    monkeypatch.setenv("COPPICE_DUCKDB", "./no-such-program")
    out, warnings = coppice("doctor", "--device", "cpu", "--quiet")
    assert not out
    assert "COPPICE_DUCKDB" in warnings


@pytest.mark.parametrize(
    ("variables", "status"),
    [
        ("SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_NTASKS=4 SLURM_PROCID=0", 2),
        ("PMI_SIZE=4", 2),  # another MPI's mpirun
        ("SLURM_NTASKS=4 SLURM_PROCID=0", 0),  # a batch script's own process
        ("SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=4", 0),
    ],
)
def test_copies_that_mpi_did_not_connect_are_refused(variables, status):
    _, error = launch(["env", *variables.split(), COPPICE, "doctor", "--device", "cpu"], status)
    assert ("4 copies" in error and "--mpi=pmix" in error) == (status == 2)


def test_lone_processes_share_no_folder_of_mpis(monkeypatch, tmp_path):
    """The tasks of a job array start and end side by side."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    os.utime(tmp_path, (0, 0))
    coppice("--version")
    assert tmp_path.stat().st_mtime == 0
