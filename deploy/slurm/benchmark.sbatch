#!/usr/bin/env bash
# Runs one benchmark from several nodes. Submit it from a folder that they all share:
#
#   sbatch --nodes 8 benchmark.sbatch -c run.yaml --url http://server:8000
#
#SBATCH --job-name=inferometer
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=1:00:00
# Two minutes before the time is up, the shards stop and write their reports.
#SBATCH --signal=TERM@120
# A node that fails neither ends the job nor sends the load a second time.
#SBATCH --no-kill
#SBATCH --no-requeue
set -euo pipefail

# Whatever the cluster's defaults, a shard that fails or ends first must leave the others to report.
# Slurm 22.05 does not hand the job's CPUs for each task on to srun.
srun --kill-on-bad-exit=0 --wait=0 --no-kill --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  inferometer run --shard auto --out "reports-$SLURM_JOB_ID" "$@"
