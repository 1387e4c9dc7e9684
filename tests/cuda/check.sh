#!/usr/bin/env bash
# Checks the CUDA back end without a GPU: runs its tests on the stand-in, and has the real NVRTC
# compile the kernels that they used. Usage: tests/cuda/check.sh PYTHON sample|all
set -euo pipefail
python=$1 scope=$2
cd "$(dirname "$0")/../.."

record=$(mktemp)
trap 'rm "$record"' EXIT
export MYTORCH_STANDIN_RECORD=$record
status=0

on_stand_in() {
    "$python" -m tests.cuda.standin "$python" -m pytest -q -n auto --tb=short "$@" || status=1
}

# Without the cache every tensor is an allocation of its own, with exact bounds and fresh poison.
operators() {
    MYTORCH_TEST_DEVICE=cuda MYTORCH_NO_CUDA_MEMORY_CACHING=1 \
        on_stand_in tests/ops/test_operators.py "$@"
}

if [ "$scope" = sample ]; then
    on_stand_in tests/cuda/test_training.py tests/distributed/test_nccl.py
    operators --shard 1/40
    "$python" -m tests.cuda.compile_check --record "$record" --sample || status=1
else
    on_stand_in -m cuda tests
    operators -m main_dtype
    operators -m 'not main_dtype' --shard 1/12
    "$python" -m tests.cuda.compile_check --record "$record" || status=1
fi
exit $status
