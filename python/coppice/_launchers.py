"""Send a search's work to the `coppice` program, under mpirun or Slurm. No text here ever meets a shell."""

import abc
import datetime
import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path

from ._jobs import Outcome, Work
from ._progress import Progress
from ._staging import is_finished, read_outcome, stage

Place = str | PathLike[str]

PROGRESS_LINE = re.compile(r"^.* after .*: (\d+)%.*$", re.MULTILINE)


class Launcher(abc.ABC):
    program: Place | None
    folder: Place

    def run(self, work: Work, progress: Progress) -> Outcome:
        program = self._find_program()
        home = (work.output or Path(self.folder)).absolute()
        progress.say("Writing the table")
        staged = stage(work, home)
        results = "." if work.output else f"{staged}/results"
        log = home / staged / "log"
        if not is_finished(home / results, staged):
            self._run(program, ["run", f"{staged}/job.yaml", "--output", results], log, progress)
        if not is_finished(home / results, staged):
            said = _tail(log)
            if refusals := re.findall(r"^error: (.*)", said, re.MULTILINE):
                raise ValueError(refusals[-1])
            raise RuntimeError(
                f"the job ended before it was done; fit again to resume it. {log} ends:\n{said}"
            )
        outcome = read_outcome(work, home / results)
        if work.output is None:
            shutil.rmtree(home / staged)
            if not any(home.iterdir()):
                home.rmdir()
        return outcome

    def _find_program(self) -> str:
        name = self.program or os.environ.get("COPPICE") or "coppice"
        if not (found := shutil.which(name)):
            raise FileNotFoundError(
                f"the coppice program was not found as {str(name)!r}; pass its path as program="
            )
        return str(Path(found).absolute())

    @abc.abstractmethod
    def _run(self, program: str, words: list[str], log: Path, progress: Progress) -> None:
        """In the folder above the log's. Returns when the program has ended, and stops it on Ctrl-C."""


def _tail(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 4000))
        return file.read().decode(errors="replace")


def _show(log: Path, progress: Progress, otherwise: str) -> None:
    lines = list(PROGRESS_LINE.finditer(_tail(log)))
    if lines:
        progress.say(lines[-1][0], int(lines[-1][1]) / 100)
    else:
        progress.say(otherwise)


@dataclass(frozen=True)
class Mpirun(Launcher):
    """Runs the search on `ranks` processes. `args` go to mpirun, such as ["--hostfile", "hosts"].

    `program` is the coppice program; by default $COPPICE, or the one on the PATH. Without the search's
    `output`, the table and the checkpoint wait in `folder` until the search ends. Every rank must see it.
    """

    ranks: int
    program: Place | None = None
    args: Sequence[str] = ()
    _: KW_ONLY
    folder: Place = "coppice-jobs"

    def _run(self, program: str, words: list[str], log: Path, progress: Progress) -> None:
        places_ranks = any("-bind-to" in word or "-map-by" in word for word in self.args)
        binding = [] if places_ranks else ["--bind-to", "none"]  # or each rank would get one core
        home = log.parent.parent
        command = ["mpirun", *binding, *self.args, "-n", str(self.ranks), "-wdir", str(home), program, *words]
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            while process.poll() is None:
                _show(log, progress, "Running")
                time.sleep(0.05)
        finally:
            process.terminate()


@dataclass(frozen=True)
class Slurm(Launcher):
    """Submits the search with sbatch, and follows it across requeues. `time` is such as "2h" or "02:00:00".

    With GPUs there is a rank for each. `args` go to sbatch, such as ["--partition=gpu", "--account=lab"].
    `script` replaces the packaged batch script, for instance with a copy that loads modules. `program` and
    `folder` are as for Mpirun. Fitting the same search again finds its job, or resumes it.
    """

    nodes: int = 1
    gpus_per_node: int = 0
    time: str | datetime.timedelta = "1h"
    _: KW_ONLY
    ranks_per_node: int | None = None
    cpus_per_rank: int | None = None
    program: Place | None = None
    args: Sequence[str] = ()
    script: Place | None = None
    folder: Place = "coppice-jobs"

    def _run(self, program: str, words: list[str], log: Path, progress: Progress) -> None:
        name = log.parent.name
        try:
            if not self._states(name):
                self._submit(name, program, words[1:], log)
            pause = 0.5
            while states := self._states(name):
                number, state, reason = states[0]
                if state == "RUNNING":
                    _show(log, progress, f"Job {number} is running")
                else:
                    progress.say(f"Job {number} is {state.lower()} ({reason})")
                time.sleep(pause)
                pause = min(pause * 1.1, 15)  # the controller serves everybody
        except KeyboardInterrupt:
            _slurm("scancel", f"--user={os.getuid()}", f"--name={name}")
            raise

    def _submit(self, name: str, program: str, words: list[str], log: Path) -> None:
        options = {
            "job-name": name,
            "chdir": log.parent.parent,
            "output": _as_slurm_pattern(str(log)),
            "nodes": self.nodes,
            "time": _slurm_time(self.time),
            "gpus-per-node": self.gpus_per_node,
            "ntasks-per-node": self.ranks_per_node or self.gpus_per_node,
            "cpus-per-task": self.cpus_per_rank,
        }
        packaged = Path(__file__).with_name("gpu.sbatch" if self.gpus_per_node else "cpu.sbatch")
        log.unlink(missing_ok=True)
        flags = [f"--{flag}={value}" for flag, value in options.items() if value]
        _slurm(
            "sbatch",
            *self.args,
            *flags,
            str(Path(self.script or packaged).absolute()),
            *words,
            COPPICE=program,
        )

    def _states(self, name: str) -> list[list[str]]:
        """Of the queued jobs that have this name. A controller that does not answer gets a few minutes."""
        words = ["--noheader", f"--user={os.getuid()}", f"--name={name}", "--format=%i %T %r"]
        for pause in (1, 5, 30, 60, 120):
            try:
                return [line.split(maxsplit=2) for line in _slurm("squeue", *words).splitlines()]
            except RuntimeError:
                time.sleep(pause)
        return [line.split(maxsplit=2) for line in _slurm("squeue", *words).splitlines()]


def _slurm(*command: str, **variables: str) -> str:
    # If the notebook itself runs in a job, that job's settings are not this one's.
    stale = ("SLURM_", "SQUEUE_", "SCANCEL_")
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in ("SLURM_CONF", "SLURM_MPI_TYPE") or not name.startswith(stale)
    }
    done = subprocess.run(
        command, env=kept | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _as_slurm_pattern(path: str) -> str:
    """Slurm expands %j and the like, unless the path has a backslash."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")


def _slurm_time(limit: str | datetime.timedelta) -> str:
    if isinstance(limit, datetime.timedelta):
        return str(math.ceil(limit.total_seconds() / 60))
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) *([smhd])", str(limit)):
        seconds = float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]]
        return str(math.ceil(seconds / 60))
    return str(limit)  # in Slurm's own form


for _public in (Mpirun, Slurm):
    _public.__module__ = "coppice"  # pickles name it, so it must outlast this file's name
