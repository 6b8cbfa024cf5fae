"""Jobs under the library of tests/faults, which kills them, fills their disk or holds them at a write."""

import contextlib
import fcntl
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

import sample_tables
from cluster import wait_for
from program import COPPICE, HANG_SECONDS, MPI_ON_THIS_MACHINE, MPIRUN, Results, coppice, save_job

LIBRARY = Path(os.environ.get("COPPICE_FAULTS", COPPICE.parent / "libcoppice_faults.so"))


def fault(kind, at, folder):
    """The environment of a process whose call number `at` under `folder` goes wrong."""
    return {
        "LD_PRELOAD": str(LIBRARY),
        "FAULT_KIND": kind,
        "FAULT_AT": str(at),
        "FAULT_FOLDER": str(Path(folder).resolve()),
        "FAULT_MARK": str(Path("paused").absolute()),
    }


def pause_in_training(output):
    """Rank 0 waits for a signal once some trees are saved, and makes the link `paused`."""
    return fault("pause", 25, Path(output, "checkpoint"))


def is_paused():
    mark = Path("paused")
    return mark.exists() and mark.read_text().rpartition(")")[2].split()[0] == "S"


@contextlib.contextmanager
def leased(path):
    """A write lease makes whoever opens the file wait, as a dead file server would."""
    earlier = signal.signal(signal.SIGIO, lambda *_: None)
    try:
        with Path(path).open("r+b") as file:
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            except OSError:
                pytest.skip("this file system has no leases")
            yield file
    finally:
        signal.signal(signal.SIGIO, earlier)


def search_job(folder, trees=40, **run):
    """Saves after every round, so that how far it has got depends on no clock."""
    train = sample_tables.save(str(Path(folder, "train.h5").resolve()), **sample_tables.make("binary", 300))
    return {
        "data": {"train": train, "features": ["X"], "test_size": 0.2},
        "model": {"params": {"n_estimators": trees, "subsample": 0.8, "max_bin": 16}},
        "search": {"grid": {"max_depth": [2, 3]}, "cv": 2, "scoring": "neg_log_loss"},
        "run": {"device": "cpu", "threads": 1, "checkpoint_every": "0.000001s", **run},
    }


def finish(job, output, *flags, ranks=1):
    printed = coppice("run", save_job(job), "--output", output, *flags, ranks=ranks)
    return Results(Path(output), "".join(printed))


class Running:
    """A job in the folder `out`."""

    def __init__(self, process):
        self.process = process

    def rank(self, number):
        children = psutil.Process(self.process.pid).children()
        ranks = {child.environ().get("OMPI_COMM_WORLD_RANK"): child for child in children}
        return ranks[str(number)] if children else psutil.Process(self.process.pid)

    def go_on(self):
        self.rank(0).send_signal(signal.SIGURG)

    def end(self):
        """Its exit status and standard error."""
        _, error = self.process.communicate(timeout=HANG_SECONDS)
        return self.process.returncode, error


@contextlib.contextmanager
def paused(job, ranks=2, environment=None):
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    with subprocess.Popen(
        [*launcher, COPPICE, "run", save_job(job), "--output", "out"],
        env=os.environ | MPI_ON_THIS_MACHINE | (environment or pause_in_training("out")),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            wait_for(lambda: is_paused() or process.poll() is not None, "the pause")
            assert process.poll() is None, process.stderr.read()
            yield Running(process)
        finally:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children():
                    child.kill()
                process.kill()
