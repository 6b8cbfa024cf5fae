"""Runs one coppice job, start to finish, in a process of its own. $COPPICE names the program."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAM = Path(os.environ.get("COPPICE", Path(__file__).parent.parent / "build" / "coppice")).resolve()

# All ranks are on this machine, so they talk through shared memory.
MPI_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}

Json = dict[str, Any]


@dataclass(frozen=True)
class Finished:
    seconds: float  # of the whole process, start-up and reading included
    summary: Json

    @property
    def training_seconds(self) -> float:
        return float(self.summary["seconds"]["search"] + self.summary["seconds"]["refit"])


def scaled(count: int, factor: float) -> int:
    return max(1, round(count * factor))


def run_job(
    job: Json,
    *,
    ranks: int = 1,
    threads: int | None = None,
    device: str = "cpu",
    output: Path | None = None,
    program: Path = PROGRAM,
) -> Finished:
    """Without `output`, the results are thrown away."""
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []
    environment = MPI_DEFAULTS | dict(os.environ) if launcher else None
    flags = ["--device", device] + (["--threads", str(threads)] if threads else [])
    with tempfile.TemporaryDirectory() as scratch:
        job_file, output = Path(scratch, "job.yaml"), output or Path(scratch, "out")
        job_file.write_text(json.dumps(job))  # JSON is YAML
        command = [*launcher, str(program), "run", str(job_file), "--output", str(output), *flags]
        start = time.perf_counter()
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"coppice ended with status {done.returncode}:\n{done.stderr}")
        return Finished(seconds, json.loads((output / "summary.json").read_text()))
