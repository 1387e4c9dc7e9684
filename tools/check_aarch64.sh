#!/usr/bin/env bash
# Builds the last commit for aarch64 and smoke-tests it under qemu, on an x86-64 Debian 12, as root.
# Usage: tools/check_aarch64.sh [pytest arguments]
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/build/aarch64

if [ ! -f "$home/ready" ]; then
    dpkg --add-architecture arm64
    apt-get update -qq
    apt-get install -y -qq gcc-aarch64-linux-gnu qemu-user-static
    mkdir -p "$home/debs"
    (cd "$home/debs" && apt-get download {python3.11-minimal,libpython3.11-{minimal,stdlib,dev}}:arm64 \
        {libc6,libgcc-s1,libgomp1,libstdc++6,libbz2-1.0,libexpat1,libffi8,liblzma5,libssl3,zlib1g}:arm64)
    for deb in "$home"/debs/*.deb; do dpkg-deb -x "$deb" "$home/root"; done
    python3 -m pip install --quiet --target "$home/site" --python-version 3.11 --only-binary :all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        numpy pytest scikit-learn "$(grep -om1 'scipy-openblas32==[0-9.]*' pyproject.toml)"
    touch "$home/ready"
fi

# On qemu's default processor OpenBLAS picks SME kernels, whose emulation gives wrong products.
cat >"$home/python" <<END
#!/bin/sh
PYTHONHOME=$home/root/usr PYTHONPATH=$home/site:$home/src/python:\$PYTHONPATH exec qemu-aarch64-static \\
    -cpu neoverse-n1 -L $home/root -0 $home/python $home/root/usr/bin/python3.11 "\$@"
END
chmod +x "$home/python"

[ -d "$home/src" ] || git clone --quiet . "$home/src"
git -C "$home/src" fetch --quiet "$PWD" HEAD
cd "$home/src"
git checkout --quiet --force FETCH_HEAD
MYTORCH_WERROR=1 CC=aarch64-linux-gnu-gcc CFLAGS="-idirafter $home/root/usr/include" \
    "$home/python" -m tools.builder
"$home/python" -m mytorch
"$home/python" examples/train_digits.py --epochs 1
"$home/python" -m pytest -q "${@:-tests/acceptance/test_training_loop.py}"
