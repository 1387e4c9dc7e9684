"""Installs the last commit in each way that users can, and trains the digits example on it.

Usage: python -m tools.check_packages PYTHON [PYTHON ...]

For each interpreter, an sdist, a wheel that auditwheel has made self-contained, and the git URL go
into new environments outside the checkout, by pip and by uv. Set CC="ccache gcc" to compile once.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LARGEST_MB = 160
_ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
# A convolution, a factorisation and a parallel region load all that the package depends on.
_PROBE = """
import mytorch as torch
torch.nn.Conv2d(8, 8, 5)(torch.ones(8, 8, 32, 32)), torch.linalg.inv(torch.eye(64))
print(torch.__path__[0])
print(*{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}, sep="\\n")
"""


def run(*command: str | Path, cwd: Path) -> str:
    result = subprocess.run(
        command, cwd=cwd, env=_ENVIRONMENT, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def build_sdist(folder: Path) -> Path:
    run("git", "clone", "--quiet", ROOT, "clone", cwd=folder)
    run("uv", "build", "--python", sys.executable, "--sdist", "-o", ".", "clone", cwd=folder)
    return next(folder.glob("*.tar.gz"))


def build_wheel(python: str, sdist: Path, folder: Path) -> Path:
    run("uv", "build", "--python", python, "--wheel", "-o", "plain", sdist, cwd=folder)
    run("auditwheel", "repair", "-w", ".", *folder.glob("plain/*.whl"), cwd=folder)
    return next(folder.glob("*.whl"))


def install(python: str, installer: str, source: str, folder: Path) -> Path:
    inside = folder / "env/bin/python"
    run("uv", "venv", "--clear", "--python", python, "env", cwd=folder)
    if installer == "pip":
        run(inside, "-m", "ensurepip", cwd=folder)
        run(inside, "-m", "pip", "install", source, "scikit-learn", cwd=folder)
    else:
        run("uv", "pip", "install", "--python", inside, source, "scikit-learn", cwd=folder)
    return inside


def check(python: Path, is_wheel: bool, folder: Path) -> str:
    location, *libraries = run(python, "-c", _PROBE, cwd=folder).splitlines()
    package = Path(location)
    output = run(python, "examples/train_digits.py", "--epochs", "3", cwd=folder)
    accuracy = float(re.findall(r"Test accuracy: ([\d.]+)%", output)[0])
    files = [file for file in package.parent.glob("mytorch*/**/*") if file.is_file()]
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    ours = "dnnl|libscipy_openblas[.]" + "|gomp" * is_wheel
    foreign = [each for each in libraries if re.search(ours, each) and location not in each]
    faults = {
        f"it reaches only {accuracy}%": accuracy < 90,
        f"it takes {megabytes:.0f} MB": megabytes > LARGEST_MB,
        f"it loads {foreign}": bool(foreign),
        "it lacks its types": not {package / "py.typed", package / "_C/__init__.pyi"} <= {*files},
        f"it was imported from {package}": folder not in package.parents,
    }
    if any(faults.values()):
        raise SystemExit(f"{python}: {'; '.join(text for text in faults if faults[text])}")
    return f"{megabytes:.0f} MB, {accuracy}%"


def main(pythons: list[str]) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        sdist = build_sdist(root)
        for python in pythons:
            folder = Path(tempfile.mkdtemp(dir=root))
            shutil.copytree(root / "clone/examples", folder / "examples")
            version = run(python, "--version", cwd=folder).strip()
            sources = {
                "wheel": build_wheel(python, sdist, folder).as_uri(),
                "sdist": sdist.as_uri(),
                "git": f"git+{(root / 'clone').as_uri()}",
            }
            for form, installer in itertools.product(sources, ("pip", "uv")):
                inside = install(python, installer, sources[form], folder)
                result = check(inside, form == "wheel", folder)
                print(f"{version}, {form} by {installer}: {result}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
