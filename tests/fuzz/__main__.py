"""Fuzzes one parser with atheris. Usage: python -m tests.fuzz TARGET SECONDS

Coverage of the Python code guides it. The C parsers are reached by the shape of the inputs, and
watched by the sanitizers. A finding goes to build/fuzz/TARGET: add it to test_findings.py.
"""

import sys
from pathlib import Path

import atheris

sys.modules.pop("pickle", None)  # so that the unpickler, too, is imported with coverage
with atheris.instrument_imports(include=["mytorch.serialization", "pickle", "zipfile", "tests"]):
    from .targets import TARGETS

name, seconds = sys.argv[1:]
target, seeds, words, longest = TARGETS[name]
folder = Path("build/fuzz", name)
(folder / "corpus").mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds()):
    (folder / "corpus" / f"seed-{number}").write_bytes(seed)
escaped = ["".join(f"\\x{byte:02x}" for byte in word) for word in (b"\xff", *words())]
(folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
options = f"""-max_total_time={seconds} -max_len={longest} -len_control=0 -timeout=300
    -rss_limit_mb=1500 -dict={folder}/words -artifact_prefix={folder}/ -print_final_stats=1"""
atheris.Setup([sys.argv[0], *options.split(), str(folder / "corpus")], target)
atheris.Fuzz()
