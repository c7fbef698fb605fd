#!/usr/bin/env bash
# Train on N processes of this machine: one for each GPU, or on its CPU over gloo.
set -euo pipefail
usage="usage: dist_train.sh CONFIG N [options of train.py]"
config=${1:?$usage} processes=${2:?$usage}
exec bash "$(dirname "$0")/torchrun.sh" "$processes" train.py "$config" "${@:3}"
