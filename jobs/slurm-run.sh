#!/bin/bash
# A Slurm script: one run on several nodes, which requeues itself until it is done.
#
#   sbatch slurm-run.sh su3-4d-production.toml [options of latflow run]
#
# Change the sizes here or on sbatch's command line. They may differ between attempts.
#SBATCH --job-name=latflow
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# The submitter's settings for squeue could hide this job from it, or look for it on another cluster.
unset "${!SQUEUE_@}" SLURM_CLUSTERS
set -u

latflow=${LATFLOW:-latflow}
mpi=${LATFLOW_SRUN_MPI:-pmix} # pmi2 for MPICH; see srun --mpi=list
attempts=${LATFLOW_ATTEMPTS:-200}

job=$SLURM_JOB_ID
trap : USR1 # it is meant for the ranks

left=$(squeue --noheader --jobs "$job" --format %L)
[[ $left == [0-9]* ]] || left=UNLIMITED # the signal still comes

# srun does not inherit --cpus-per-task. It must not kill the other ranks when the first exits with 75.
srun --mpi="$mpi" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --wait=60 \
	"$latflow" run "$@" --time-limit "$left"
status=$?

# 75 means stopped and resumable. A job that is being cancelled is no longer RUNNING.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} + 1 < attempts)) && [[ $(squeue --noheader --jobs "$job" --format %T) == RUNNING ]]; then
	scontrol requeue "$job"
fi
exit "$status"
