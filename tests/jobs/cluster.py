"""A real Slurm of two nodes, run from a temporary folder in a network namespace that has only loopback."""

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
import time
from pathlib import Path

from program import MPI_ON_THIS_MACHINE

PATIENCE_SECONDS = 180
PATH = f"{os.environ['PATH']}:/usr/sbin"

# The short credential lifetime and the scheduler's settings let a requeued job start within seconds.
SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
TmpFS={folder}/tmp/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
GresTypes=gpu
NodeName=DEFAULT CPUs=64 RealMemory=4000 Gres=gpu:4
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002
PartitionName=all Nodes=n[1-2] Default=YES MaxTime=INFINITE State=UP
"""


class UnavailableError(Exception):
    """This machine cannot run Slurm."""


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return result


class Cluster:
    def __init__(self, folder, namespace_holder):
        self.folder = folder
        self.enter = ["nsenter", f"--net=/proc/{namespace_holder}/ns/net"]
        outside = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH", "SRUN"))}
        # Two nodes on one machine hang if they try to share memory.
        mpi = MPI_ON_THIS_MACHINE | {
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "127.0.0.1/32",
        }
        self.environment = outside | mpi | {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}

    def call(self, *words, check=True, env=None, cwd=None):
        done = subprocess.run(
            [*self.enter, *map(str, words)],
            env=self.environment | {name: str(value) for name, value in (env or {}).items()},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def submit(self, *words, env=None, cwd=None):
        log = Path("slurm-%j.out").resolve()
        return Job(
            self, self.call("sbatch", "--parsable", "--output", log, *words, env=env, cwd=cwd).stdout.strip()
        )


class Job:
    def __init__(self, cluster, number):
        self.cluster, self.number = cluster, number
        self.hurried = set()

    @property
    def log(self):
        return Path(f"slurm-{self.number}.out").read_text()

    def facts(self):
        words = self.cluster.call("scontrol", "show", "job", self.number).stdout.split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def hurry(self, restart):
        """Not within the second in which its last run ended: the nodes would take it for that run."""
        if restart not in self.hurried:
            self.hurried.add(restart)
            self.cluster.call("scontrol", "update", f"job={self.number}", "StartTime=now+2", check=False)

    def wait(self):
        """Returns its (state, exit status, restarts) once it has left the queue."""

        def ended():
            facts = self.facts()
            if facts["Reason"] == "BeginTime" and facts["JobState"] == "PENDING":
                self.hurry(facts["Restarts"])
            if facts["JobState"] in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "REQUEUED"):
                time.sleep(0.1)
                return None
            return facts["JobState"], int(facts["ExitCode"].split(":")[0]), int(facts["Restarts"])

        return wait_for(ended, f"job {self.number}")


def check_machine():
    programs = ("munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter")
    if missing := [name for name in programs if not shutil.which(name, path=PATH)]:
        raise UnavailableError(f"{missing[0]} is not installed")
    if os.geteuid() != 0:
        raise UnavailableError("its daemons need root")
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
        raise UnavailableError("network namespaces are not allowed")


def prepare(folder):
    folder.chmod(0o755)  # munge insists
    for name in ("state", "spool/n1", "spool/n2", "tmp/n1", "tmp/n2"):
        (folder / name).mkdir(parents=True)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder))
    (folder / "gres.conf").write_text(f"NodeName=n[1-2] Name=gpu File={folder}/gpu[0-3]\n")
    # No cgroup is used, but with version 2 slurmd would ask systemd for one.
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    try:
        for gpu in range(4):  # Slurm numbers only devices; these stand-ins are copies of /dev/null
            os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    except PermissionError as error:
        raise UnavailableError("stand-in GPUs cannot be made") from error


@contextlib.contextmanager
def daemon(words, log, environment=None):
    """It stays in the foreground, so it is this process's child, and is stopped through its own id."""
    with log.open("w") as output:
        process = subprocess.Popen(
            words, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextlib.contextmanager
def running_cluster():
    check_machine()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        prepare(folder)
        holder = stack.enter_context(daemon(["unshare", "--net", "sleep", "infinity"], folder / "holder.log"))
        outside = Path("/proc/self/ns/net").readlink()
        wait_for(lambda: Path(f"/proc/{holder.pid}/ns/net").readlink() != outside, "the namespace")
        cluster = Cluster(folder, holder.pid)
        cluster.call("ip", "link", "set", "lo", "up")
        cluster.call("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # or getaddrinfo finds no network
        daemons = {}

        def start(name, *words):
            daemons[name] = stack.enter_context(
                daemon([*cluster.enter, *words], folder / f"{name}.log", cluster.environment)
            )

        def all_live():
            for name, process in daemons.items():
                if process.poll() is not None:
                    reason = f"{name} did not start: {(folder / f'{name}.log').read_text()}"
                    assert name != "slurmctld", reason  # it asks nothing of the machine, so the fault is ours
                    raise UnavailableError(reason)
            return True

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start(
            "munged",
            "munged",
            "--foreground",
            *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items()),
        )
        wait_for(lambda: all_live() and (folder / "munge.socket").exists(), "munge")
        start("slurmctld", "slurmctld", "-D", "-c")
        for node in ("n1", "n2"):
            start(node, "slurmd", "-D", "-N", node)
        nodes = ("sinfo", "--noheader", "--format=%D %t")
        wait_for(lambda: all_live() and cluster.call(*nodes, check=False).stdout == "2 idle\n", "the nodes")
        try:
            yield cluster
        finally:
            cluster.call("scancel", "--partition=all", check=False)
            wait_for(lambda: not cluster.call("squeue", "--noheader").stdout, "the jobs to end")
