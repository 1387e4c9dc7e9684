"""Builds mytorch._C. Run from the repository root, by setup.py or as `python -m tools.builder`."""

import sysconfig
from pathlib import Path

from tools.opgen import SourceError, generate

from .compile import BuildError, build_library
from .flags import Unit, units, variant
from .libraries import Library, bundle, find_onednn, find_openblas, replace_file


def find_libraries() -> dict[str, Library]:
    found = {"ONEDNN": find_onednn(), "OPENBLAS": find_openblas()}
    return {name: library for name, library in found.items() if library}


def all_units(package: Path, libraries: dict[str, Library]) -> list[Unit]:
    generated = generate(Path("csrc"), Path("build/generated"), package)
    sources = sorted([*Path("csrc").rglob("*.c"), *generated])
    return [unit for source in sources for unit in units(source, libraries)]


def build(package: Path) -> None:
    """Puts the extension, its stubs and the bundled libraries in the folder `package`."""
    libraries = find_libraries()
    try:
        library = build_library(all_units(package, libraries), Path("build", variant()))
    except (SourceError, BuildError) as error:
        raise SystemExit(f"error: {error}") from None
    replace_file(library, package / f"_C{sysconfig.get_config_var('EXT_SUFFIX')}")
    bundle(list(libraries.values()), package / "lib")
