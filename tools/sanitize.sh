#!/usr/bin/env bash
# Runs the tests on a copy of the package built with AddressSanitizer and UBSan.
# Usage: tools/sanitize.sh PYTHON sample|all [pytest arguments]
set -euo pipefail
python=$1 scope=$2
shift 2

copy=build/sanitized
mkdir -p $copy
cp -ru python/mytorch $copy
MYTORCH_SANITIZE=1 "$python" -m tools.builder $copy/mytorch

if [ "$scope" = sample ]; then
    set -- -k 'not test_operator_matches_pytorch or values-float32 or errors' \
        tests/ops/test_operators.py tests/autograd tests/tensor "$@"
fi

# libstdc++ comes early so that the sanitizer can intercept PyTorch's C++ exceptions. Python keeps
# memory until it exits, so leaks are left to the tests that count references.
LD_PRELOAD="$(${CC:-gcc} -print-file-name=libasan.so) $(${CC:-gcc} -print-file-name=libstdc++.so.6)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:abort_on_error=1 \
    UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 \
    PYTHONMALLOC=malloc PYTHONPATH=$PWD/$copy STRESS_MEMORY_GIB=0 STRESS_TIME_FACTOR=10 \
    "$python" -m pytest -q -n auto --capture=sys -m 'not release_build' "$@"
