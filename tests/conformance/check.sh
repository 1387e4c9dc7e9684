#!/usr/bin/env bash
# Checks that the entries in passing.txt still pass. Usage: check.sh PYTHON sample|all
# The sample is every tenth entry. Add an entry to the list once `run.py` passes it.
set -euo pipefail
python=$1 every=$([ "$2" = sample ] && echo 10 || echo 1)
here=$(dirname "$0")
for mode in ops modules optimizers; do
    mapfile -t entries < <(awk -v mode=$mode -v every="$every" \
        '$1 == mode && seen++ % every == 0 { print "-k=" $2 }' "$here/passing.txt")
    "$python" "$here/run.py" $mode "${entries[@]}"
done
