#!/usr/bin/env bash
# Score on N processes of this machine: one for each GPU, or on its CPU over gloo.
set -euo pipefail
usage="usage: dist_test.sh CONFIG CHECKPOINT N [options of test.py]"
config=${1:?$usage} checkpoint=${2:?$usage} processes=${3:?$usage}
exec bash "$(dirname "$0")/torchrun.sh" "$processes" test.py "$config" "$checkpoint" "${@:4}"
