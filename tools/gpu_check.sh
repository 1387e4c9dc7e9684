#!/usr/bin/env bash
# Builds mytorch offline and checks it on a GPU. A part is stopped before it has taken 10 minutes.
# Usage: tools/gpu_check.sh PART, where PART is one of
#     smoke               what the machine has, and one training step
#     tests               the tests marked `cuda`
#     nccl                two ranks with a GPU each
#     operators [K/N]     the operator table against PyTorch's CPU, or one of N shards of it
#     conformance [K/N]   the entries of tests/conformance/passing.txt, likewise
#     sanitize [TOOL]     a sample under compute-sanitizer: memcheck, racecheck or synccheck
#     benchmarks [NAME..] ratios to PyTorch on the same GPU, by group or workload
# It needs gcc, a CUDA 13 driver and libraries, and a $PYTHON with NumPy, setuptools, PyTorch,
# pytest and pytest-xdist. Logs go to $LOGS, by default build/gpu.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3} logs=${LOGS:-build/gpu} limit=${PART_SECONDS:-570}
jobs=${JOBS:-$(($(nproc) < 8 ? $(nproc) : 8))} # processes take turns on the GPU

within_limit() {
    local left=$((limit - SECONDS)) status=0
    timeout --signal=INT --kill-after=15 $((left > 0 ? left : 1)) "$@" || status=$?
    if ((status == 124 || status == 137)); then
        echo "Stopped after $limit s. Compiled kernels are kept: run it again, or in smaller shards."
    fi
    return $status
}

pytest=("$python" -m pytest -q --tb=short -p no:cacheprovider -n "$jobs")

part_smoke() {
    nvidia-smi || echo "nvidia-smi gave no answer"
    within_limit "$python" -c '
import mytorch
print(mytorch.__config__.show())
print(mytorch.cuda.get_device_properties(0))
print((mytorch.arange(4.0, device="cuda") + 1).sum())'
    within_limit "${pytest[@]}" tests/cuda/test_training.py
}

part_tests() {
    within_limit "${pytest[@]}" -m cuda --continue-on-collection-errors tests
}

part_nccl() {
    within_limit "$python" -c '
import mytorch
print("NCCL", mytorch.cuda.nccl.version())
assert mytorch.cuda.device_count() > 1, "NCCL needs a GPU for each of two ranks"'
    within_limit "${pytest[@]}" -n 0 tests/distributed/test_nccl.py
}

part_operators() {
    MYTORCH_TEST_DEVICE=cuda within_limit "${pytest[@]}" --shard "${1:-1/1}" tests/ops
}

part_conformance() {
    # PyTorch's sample databases import expecttest, but need only this much of it.
    if ! "$python" -c 'import expecttest' 2>/dev/null; then
        mkdir -p build/gpu/modules
        printf 'from unittest import TestCase\nACCEPT = False\n' >build/gpu/modules/expecttest.py
        PYTHONPATH+=:$PWD/build/gpu/modules
    fi
    local shard=${1:-1/1} status=0 mode entries
    for mode in optimizers modules ops; do
        mapfile -t entries < <(awk -v mode=$mode -v k="${shard%/*}" -v n="${shard#*/}" \
            '$1 == mode && seen++ % n == k - 1 { print "-k=" $2 }' tests/conformance/passing.txt)
        ((${#entries[@]})) || continue
        within_limit "$python" tests/conformance/run.py $mode --device cuda --jobs "$jobs" \
            --json "$logs/conformance-$mode.json" "${entries[@]}" || status=$?
    done
    return $status
}

# Without the cache every tensor is an allocation of its own, whose bounds the sanitizer knows.
part_sanitize() {
    local status=0 sanitizer=(compute-sanitizer --tool "${1:-memcheck}" --error-exitcode 1
        --target-processes all --report-api-errors no --launch-timeout 0)
    export MYTORCH_NO_CUDA_MEMORY_CACHING=1 MYTORCH_TEST_DEVICE=cuda
    within_limit "${sanitizer[@]}" "${pytest[@]}" tests/cuda/test_training.py || status=$?
    within_limit "${sanitizer[@]}" "${pytest[@]}" tests/ops/test_operators.py \
        -m main_dtype || status=$?
    return $status
}

part_benchmarks() {
    within_limit "$python" benchmarks/run.py --device cuda --rounds 2 "$@"
}

if ! declare -F "part_${1:-}" >/dev/null; then
    sed -n '2,/^set/s/^# \?//p' "$0" >&2
    exit 2
fi
part=$1
shift
mkdir -p "$logs"
export PYTHONPATH=$PWD/python${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
export MYTORCH_CACHE=${MYTORCH_CACHE:-$PWD/build/gpu/kernels}
[ "$part" = benchmarks ] || export OMP_NUM_THREADS=2
{
    within_limit "$python" -m tools.builder
    echo "Built in $SECONDS s."
    "part_$part" "$@"
} 2>&1 | tee "$logs/$part.log"
