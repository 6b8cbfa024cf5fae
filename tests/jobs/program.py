"""Starts coppice as a user does, in the working directory, and reads its output."""

import itertools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
COPPICE = Path(os.environ.get("COPPICE", ROOT / "build/coppice")).resolve()
# Its `--device cuda` runs the CUDA sources on the CPU.
EMULATED = Path(os.environ.get("COPPICE_EMULATED", ROOT / "build/coppice-emulated")).resolve()

MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]
MPI_ON_THIS_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",  # or mpirun lingers for seconds after a refusal
}
HANG_SECONDS = 300

_numbers = itertools.count()


def launch(command, status=0):
    """Returns what the command printed: (standard output, standard error)."""
    with subprocess.Popen(
        [str(word) for word in command],
        env=os.environ | MPI_ON_THIS_MACHINE,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            out, err = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.terminate()  # mpirun passes this on to its ranks, as it could not a kill
    assert process.returncode == status, err
    return out, err


def coppice(*arguments, ranks=1, status=0, program=COPPICE):
    launcher = [*MPIRUN, "-n", ranks] if ranks > 1 else []
    return launch([*launcher, program, *arguments], status)


@dataclass
class Results:
    folder: Path
    log: str

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    def csv(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def predict(self, data, ranks=1):
        output = f"predictions-{next(_numbers)}.csv"
        coppice("predict", self.folder, data, "--output", output, ranks=ranks)
        return pd.read_csv(output)

    def bits(self):
        """Everything that the rows, the job and the seed alone decide."""
        keys = ["model_digest", "best_index", "best_score", "test_scores", "validation_scores", "oob_score"]
        found = {key: self.summary[key] for key in keys}
        for path in self.folder.glob("*.csv"):
            cells = pd.read_csv(path, dtype=str, keep_default_na=False)
            found[path.name] = cells.drop(columns=cells.filter(regex="_time$").columns).to_dict("list")
        return found


def save_job(job):
    path = Path(f"job-{next(_numbers)}.yaml").resolve()
    path.write_text(json.dumps(job, indent=2))  # JSON is YAML
    return path


def run(job, *flags, ranks=1, device="cpu", program=COPPICE):
    """`job` is a dictionary, or the path of a job file."""
    path = save_job(job) if isinstance(job, dict) else job
    folder = Path(f"out-{next(_numbers)}").resolve()
    printed = coppice(
        "run", path, "--output", folder, "--device", device, *flags, ranks=ranks, program=program
    )
    return Results(folder, "".join(printed))


def refuse(job, *flags, ranks=1):
    """The error of a job that must exit 2 and leave nothing behind."""
    _, error = coppice("run", save_job(job), "--output", "refused", *flags, ranks=ranks, status=2)
    assert not list(Path("refused").glob("*"))
    return error
