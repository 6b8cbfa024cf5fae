#!/bin/bash
# One rank per GPU. From the repository's root: sbatch slurm/gpu.sbatch inputs/forest.yaml [coppice flags]
#SBATCH --job-name=coppice
#SBATCH --time=01:00:00
#SBATCH --nodes=2
# Keep these two equal. Each rank picks its own GPU; --gpus-per-task would hide the others from NCCL.
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
# Reading, binning and scoring run on the host's cores.
#SBATCH --cpus-per-task=8
set -euo pipefail

# Load the modules that coppice was built with here: MPI, HDF5, and NCCL for libnccl.so.2.

# Some Slurm versions do not pass --cpus-per-task on to srun. If `srun --mpi=list` lacks pmix, launch with
# `mpirun --map-by "slot:PE=$SLURM_CPUS_PER_TASK"` instead.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=1 \
  "${COPPICE:-build/coppice}" run "$@" --device cuda
