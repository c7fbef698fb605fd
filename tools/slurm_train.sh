#!/usr/bin/env bash
# Train under Slurm, one task for each GPU. Reads GPUS, GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS.
set -euo pipefail
usage="usage: slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [options of train.py]"
partition=${1:?$usage} job_name=${2:?$usage} config=${3:?$usage} work_dir=${4:?$usage}
gpus=${GPUS:-8}
per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
read -ra more <<<"${SRUN_ARGS:-}"

exec srun --partition="$partition" --job-name="$job_name" --kill-on-bad-exit=1 \
    --ntasks="$gpus" --ntasks-per-node="$per_node" --gres="gpu:$per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" ${more[@]+"${more[@]}"} \
    "${PYTHON:-python}" -u "$(dirname "$0")/train.py" "$config" "${@:5}" \
    --work-dir "$work_dir" --launcher slurm
