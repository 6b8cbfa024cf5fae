import warnings

import pytest

pytest.register_assert_rewrite("program")

from cluster import UnavailableError, running_cluster  # noqa: E402
from program import MPI_ON_THIS_MACHINE  # noqa: E402


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in MPI_ON_THIS_MACHINE.items():  # for the mpirun of a launcher
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def slurm():
    try:
        with running_cluster() as cluster:
            yield cluster
    except UnavailableError as reason:
        warnings.warn(f"THE SLURM TESTS WERE SKIPPED: {reason}", stacklevel=1)
        pytest.skip(f"no Slurm here: {reason}")
