#!/bin/bash
# Threaded ranks on CPUs:   sbatch slurm/cpu.sbatch JOB.yaml [coppice flags]
# Set COPPICE to the program, LAUNCHER=mpirun if `srun --mpi=list` lacks pmix, or MAX_REQUEUES.
#SBATCH --job-name=coppice
#SBATCH --time=01:00:00
#SBATCH --nodes=2
# One rank per socket keeps its rows in that socket's memory. Each rank runs a thread on each of its CPUs.
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=32
# coppice saves and stops before the time is up, and the job then requeues itself. The signal is a second warning.
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@20
set -euo pipefail

# Load the modules that coppice was built with here: MPI and HDF5.

set -- "$@" --set run.device=cpu

launcher=(srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1)
if [[ ${LAUNCHER:-srun} == mpirun ]]; then
  launcher=(mpirun -n "$SLURM_NTASKS" --map-by "ppr:$SLURM_NTASKS_PER_NODE:node" --bind-to none)
fi

# After a requeue, --fresh would discard what this job has done so far.
restarts=${SLURM_RESTART_COUNT:-0} words=()
for word; do [[ $word == --fresh && $restarts -gt 0 ]] || words+=("$word"); done

# A requeued job numbers its steps from 0 again, and PMIx may fail on what the last step of that number left on a node.
for ((step = 0; step < restarts; ++step)); do srun --mpi=none --nodes=1 --ntasks=1 --ntasks-per-node=1 true; done

# In the background, because a shell that waits for a command in the foreground passes on no signal.
"${launcher[@]}" "${COPPICE:-build/coppice}" run "${words[@]}" &
launched=$! status=0
trap 'kill -USR1 "$launched" || true' USR1 TERM
while kill -0 "$launched" 2>/dev/null; do wait "$launched" || true; done
wait "$launched" || status=$?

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
