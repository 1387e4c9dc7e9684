#!/usr/bin/env bash
# Runs checks on a copy of the package built with AddressSanitizer and UBSan.
# Usage: tools/sanitize.sh PYTHON sample|some|all [pytest arguments]
#        tools/sanitize.sh PYTHON fuzz SECONDS [TARGET ...]
set -euo pipefail
python=$1 scope=$2
shift 2

copy=build/sanitized
mkdir -p $copy
cp -ru python/mytorch $copy
MYTORCH_SANITIZE=1 "$python" -m tools.builder $copy/mytorch

# libstdc++ comes early so that the sanitizer can intercept PyTorch's C++ exceptions.
preloaded="$(${CC:-gcc} -print-file-name=libasan.so) $(${CC:-gcc} -print-file-name=libstdc++.so.6)"
# Python keeps memory until it exits, so leaks are left to the tests that count references.
options=detect_leaks=0:allocator_may_return_null=1:abort_on_error=1

sanitized() {
    LD_PRELOAD=$preloaded ASAN_OPTIONS=$options UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 \
        PYTHONMALLOC=malloc PYTHONPATH=$PWD/$copy STRESS_MEMORY_GIB=0 STRESS_TIME_FACTOR=10 "$@"
}

tests() {
    sanitized "$python" -m pytest -q -n auto --capture=sys -m 'not release_build and not slow' "$@"
}

case $scope in
sample)
    tests -k 'not test_operator_matches_pytorch or values-float32 or errors' \
        tests/ops/test_operators.py tests/autograd tests/tensor tests/fuzz "$@"
    ;;
some)
    tests "$@"
    ;;
all)
    tests "$@"
    sanitized tests/conformance/check.sh "$python" all
    ;;
fuzz)
    # gcc's sanitizer has empty coverage callbacks, which would hide libFuzzer's if it came first.
    archive=$("$python" -c 'import atheris; print(atheris.path())')/libclang_rt.fuzzer_no_main.a
    g++ -shared -o $copy/libfuzzer.so -Wl,--whole-archive "$archive" -Wl,--no-whole-archive
    preloaded="$PWD/$copy/libfuzzer.so $preloaded"
    options+=:verify_asan_link_order=0:quarantine_size_mb=32
    seconds=$1
    shift
    for target in ${@:-checkpoint generator_state einsum device}; do
        sanitized "$python" -m tests.fuzz "$target" "$seconds"
    done
    ;;
*)
    echo "expected sample, some, all or fuzz, but got $scope" >&2
    exit 2
    ;;
esac
