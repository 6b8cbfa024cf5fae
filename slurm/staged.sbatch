#!/bin/bash
# As gpu.sbatch, but each node first copies its share of a folder's files to its own disk, and trains on those:
#   sbatch slurm/staged.sbatch FOLDER JOB.yaml [coppice flags]
# Set LOCAL_DISK to where the nodes' own disk is mounted.
# Set COPPICE to the program, LAUNCHER=mpirun if srun cannot start your MPI, or MAX_REQUEUES.
# shellcheck disable=SC2317 # it cannot see that srun calls the functions
#SBATCH --job-name=coppice
#SBATCH --time=01:00:00
#SBATCH --nodes=2
# Keep these two equal. Each rank picks its own GPU; --gpus-per-task would hide the others from NCCL.
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
# Reading, binning and scoring run on the host's cores.
#SBATCH --cpus-per-task=8
# coppice saves and stops before the time is up, and the job then requeues itself. The signal is a second warning.
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@20
set -euo pipefail

# Load the modules that coppice was built with here: MPI, HDF5, and NCCL for libnccl.so.2.

export SHARDS=$1 STAGE=${LOCAL_DISK:-${TMPDIR:-/tmp}}/coppice-$SLURM_JOB_ID
list_shards() { (cd "$SHARDS" && find -L . -mindepth 1 -name '[._]*' -prune -o -type f -print0 | LC_ALL=C sort -z); }
copy_share() {
  local here=$STAGE/$SLURMD_NODENAME
  rm -rf "$here" && mkdir -p "$here" # a requeued job may meet another share that it left here
  list_shards | sed -zn "$((SLURM_PROCID + 1))~${SLURM_NTASKS}p" | (cd "$SHARDS" && xargs -0r cp -L --parents -t "$here")
}
remove_share() { rm -rf "${STAGE:?}/$SLURMD_NODENAME" && rmdir --ignore-fail-on-non-empty "$STAGE"; }
export -f list_shards copy_share remove_share
on_each_node() { srun --mpi=none --ntasks="$SLURM_NNODES" --ntasks-per-node=1 bash -euo pipefail -c "$1"; }

files=$(list_shards | tr -cd '\0' | wc -c)
trap true USR1 # coppice will see for itself that time is short
on_each_node copy_share || { on_each_node remove_share; exit 1; }
set -- "${@:2}" --set "data.train=\${STAGE}/\${SLURMD_NODENAME}" --set "data.expect_files=$files"

# The MPI plug-in: the one that SLURM_MPI_TYPE names, or a Cray's own, or else the best that Slurm has.
if [[ -z ${SLURM_MPI_TYPE-} && $(scontrol show config) != *cray_shasta* ]]; then
  export SLURM_MPI_TYPE=pmi2
  if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then SLURM_MPI_TYPE=pmix; fi
fi
launcher=(srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1)
if [[ ${LAUNCHER:-srun} == mpirun ]]; then
  launcher=(mpirun -n "$SLURM_NTASKS" --map-by "ppr:$SLURM_NTASKS_PER_NODE:node" --bind-to none)
fi

# After a requeue, --fresh would discard what this job has done so far.
restarts=${SLURM_RESTART_COUNT:-0} words=()
for word; do [[ $word == --fresh && $restarts -gt 0 ]] || words+=("$word"); done

# A requeued job numbers its steps from 0 again, and PMIx may fail on what the last step of that number left on a node.
for ((step = 0; step < restarts; ++step)); do srun --mpi=none --nodes=1 --ntasks=1 --ntasks-per-node=1 true; done

errors=$(mktemp)
exec 3> >(trap '' USR1 TERM && tee "$errors" >&2)
copier=$!

# In the background, because a shell that waits for a command in the foreground passes on no signal.
"${launcher[@]}" "${COPPICE:-build/coppice}" run "${words[@]}" 2>&3 &
launched=$! status=0
trap 'kill -USR1 "$launched" || true' USR1 TERM
while kill -0 "$launched" 2>/dev/null; do wait "$launched" || true; done
wait "$launched" || status=$?
exec 3>&-
wait "$copier" || true
# When one rank has stopped, Slurm may kill the others, and then gives their status in place of its own.
if ((status == 137)) && grep -q '^stopped' "$errors"; then status=75; fi
rm "$errors"
on_each_node remove_share || true

# 75 means "saved, but not finished", and 138 that USR1 came while the ranks were starting. A job that was
# cancelled or pre-empted is no longer RUNNING, and is left to Slurm.
if ((status == 75 || status == 138)) && [[ $(scontrol show job "$SLURM_JOB_ID") == *JobState=RUNNING* ]]; then
  if ((restarts < ${MAX_REQUEUES:-20})); then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "Not finished after $restarts requeues; submit the job again, without --fresh, to go on" >&2
  fi
fi
exit "$status"
