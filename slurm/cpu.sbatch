#!/bin/bash
# Threaded ranks on CPUs. From the repository's root: sbatch slurm/cpu.sbatch inputs/boosting.yaml [coppice flags]
#SBATCH --job-name=coppice
#SBATCH --time=01:00:00
#SBATCH --nodes=2
# One rank per socket keeps its rows in that socket's memory. Each rank runs a thread on each of its CPUs.
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=32
set -euo pipefail

# Load the modules that coppice was built with here: MPI and HDF5.

# Some Slurm versions do not pass --cpus-per-task on to srun. If `srun --mpi=list` lacks pmix, launch with
# `mpirun --map-by "slot:PE=$SLURM_CPUS_PER_TASK"` instead.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1 \
  "${COPPICE:-build/coppice}" run "$@" --device cpu
