#!/bin/bash
# Strong and weak scaling on 1, 2, 4... of this allocation's ranks. From the repository's root:
#   sbatch slurm/scaling.sbatch FOLDER [coppice flags]
# FOLDER gets the data, scaling.csv and scaling.svg. Set ROWS (of each rank in weak scaling), STRONG_PARTS (strong
# scaling has so many times ROWS, which must fit one rank), TREES, COPPICE, or LAUNCHER=mpirun.
#SBATCH --job-name=coppice-scaling
#SBATCH --time=00:30:00
#SBATCH --nodes=2
# For CPUs, leave out the GPUs.
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
set -euo pipefail

# Load the modules that coppice was built with here: MPI, HDF5, and NCCL for libnccl.so.2.

folder=$1 rows=${ROWS:-2000000} strong_parts=${STRONG_PARTS:-8}
shift

# The MPI plug-in: the one that SLURM_MPI_TYPE names, or a Cray's own, or else the best that Slurm has.
if [[ -z ${SLURM_MPI_TYPE-} && $(scontrol show config) != *cray_shasta* ]]; then
  export SLURM_MPI_TYPE=pmi2
  if [[ $(srun --mpi=list 2>&1) == *pmix* ]]; then SLURM_MPI_TYPE=pmix; fi
fi

# Fills one node before it takes the next.
coppice_on() {
  local ranks=$1 per_node=$SLURM_NTASKS_PER_NODE
  local launcher=(srun --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --ntasks="$ranks"
    --nodes=$(((ranks + per_node - 1) / per_node)) --ntasks-per-node=$((ranks < per_node ? ranks : per_node)))
  if [[ ${LAUNCHER:-srun} == mpirun ]]; then launcher=(mpirun -n "$ranks" --map-by "ppr:$per_node:node" --bind-to none); fi
  "${launcher[@]}" "${COPPICE:-build/coppice}" "${@:2}" --threads "$SLURM_CPUS_PER_TASK" --quiet
}

# Named by its size, so that a later benchmark can use it again.
parts=$((SLURM_NTASKS > strong_parts ? SLURM_NTASKS : strong_parts))
export SCALING_DATA=$folder/data-${parts}x$rows
if [[ ! -e $SCALING_DATA.done ]]; then
  mkdir -p "$folder"
  coppice_on "$SLURM_NTASKS" generate dense --rows $((parts * rows)) --part-rows "$rows" --output "$SCALING_DATA"
  touch "$SCALING_DATA.done"
fi

runs=$folder/runs-$SLURM_JOB_ID
mkdir -p "$runs"
cat >"$runs/job.yaml" <<EOJ
data: {train: "\${SCALING_DATA}"}
model: {params: {n_estimators: ${TREES:-200}, max_depth: 8}}
EOJ

for ((ranks = 1; ; ranks = 2 * ranks < SLURM_NTASKS ? 2 * ranks : SLURM_NTASKS)); do
  coppice_on "$ranks" run "$runs/job.yaml" --fresh --output "$runs/strong-$ranks" --set "data.max_files=$strong_parts" "$@"
  coppice_on "$ranks" run "$runs/job.yaml" --fresh --output "$runs/weak-$ranks" --set "data.max_files=$ranks" "$@"
  ((ranks < SLURM_NTASKS)) || break
done
python3 slurm/scaling_report.py "$runs" --output "$folder"
