#!/bin/bash
# Start Ray on every node of a SLURM allocation, and run one sweep on it:
#   sbatch --nodes=3 examples/cluster/slurm.sbatch +experiment=spm_d3
# Submit it with the product's environment active, from a folder that all the nodes see.
#SBATCH --job-name=sweep
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=1:00:00
#SBATCH --signal=B:TERM@60
set -euo pipefail

export HEAD=$SLURMD_NODENAME PORT=6379 RAY_USAGE_STATS_ENABLED=0
# A token of this job's own keeps the machines' other users out of its cluster.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token

wait_for_head() {
  for _ in {1..300}; do
    (: < "/dev/tcp/$HEAD/$PORT") 2> /dev/null && return
    sleep 1
  done
  echo "Ray's head did not start on $HEAD" >&2
  return 1
}

start_node() {
  if [ "$SLURMD_NODENAME" = "$HEAD" ]; then
    role=(--head --port="$PORT" --include-dashboard=false)
  else
    wait_for_head || return
    role=(--address="$HEAD:$PORT")
  fi
  exec ray start --block --num-cpus="$SLURM_CPUS_ON_NODE" "${role[@]}" > /dev/null
}

export -f wait_for_head start_node
srun bash -c start_node &  # SLURM ends this step, and Ray with it, when the sweep ends
wait_for_head
# With exec, the signal that comes a minute before the time limit reaches the sweep.
exec python -m sweep cluster=remote cluster.address="$HEAD:$PORT" "$@"
