#!/bin/sh
#SBATCH --job-name=sweep
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# Inside a job, a slurm pool stands for the job's own nodes, and winnow exits shortly before its end.
events=events-$SLURM_JOB_ID.jsonl
winnow run --set pool.type=slurm --events "$@" >"$events"
code=$?

# `winnow stop` gives the same exit code as the time limit, and must not bring the job back.
if tail -n 1 "$events" | grep -q '"cause":"time_limit"'; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$code"
