#!/bin/bash
# A Slurm script: an array with one run for each β, each of which requeues itself until it is done.
#
#   sbatch slurm-array.sh su3-4d-heatbath.toml [options of latflow run]
#
# The runs go to runs/NAME/beta-5.7 and so on. Give --array one index for each β.
#SBATCH --job-name=latflow
#SBATCH --array=0-3
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# The submitter's settings for squeue could hide this job from it, or look for it on another cluster.
unset "${!SQUEUE_@}" SLURM_CLUSTERS
set -u

read -ra betas <<<"${LATFLOW_BETAS:-5.7 5.8 5.9 6.0}"
latflow=${LATFLOW:-latflow}
mpi=${LATFLOW_SRUN_MPI:-pmix} # pmi2 for MPICH; see srun --mpi=list
attempts=${LATFLOW_ATTEMPTS:-200}

beta=${betas[SLURM_ARRAY_TASK_ID]:?the array has more indices than there are values of beta}
folder=runs/$(basename "${1:?name a job file}" .toml)/beta-$beta
job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID # the last task's SLURM_JOB_ID names the whole array
trap : USR1                                    # it is meant for the ranks
((${SLURM_NTASKS:-2} > 1)) || mpi=none

left=$(squeue --noheader --jobs "$job" --format %L)
[[ $left == [0-9]* ]] || left=UNLIMITED # the signal still comes

# srun does not inherit --cpus-per-task. It must not kill the other ranks when the first exits with 75.
srun --mpi="$mpi" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --wait=60 \
	"$latflow" run "$@" --set theory.beta="$beta" --out "$folder" \
	--time-limit "$left"
status=$?

# 75 means stopped and resumable. A job that is being cancelled is no longer RUNNING.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} + 1 < attempts)) && [[ $(squeue --noheader --jobs "$job" --format %T) == RUNNING ]]; then
	scontrol requeue "$job"
fi
exit "$status"
