"""Finds oneDNN and OpenBLAS, and copies them into the package, which opens them at first use."""

import os
import shutil
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path


@dataclass(frozen=True)
class Library:
    include: Path
    files: dict[str, Path]  # by their place under mytorch/lib


def _installed_files(distribution: str) -> list[Path]:
    try:
        files = metadata.files(distribution) or []
    except metadata.PackageNotFoundError:
        return []
    return [Path(str(file.locate())).resolve() for file in files]


def _named(files: list[Path], name: str) -> Path | None:
    return next((file for file in files if file.name == name and file.exists()), None)


def find_onednn() -> Library | None:
    if root := os.environ.get("DNNL_ROOT"):
        library = next(Path(root).glob("lib*/**/libdnnl.so.3"), None)
        if library is None or not Path(root, "include/oneapi/dnnl/dnnl.h").exists():
            raise SystemExit(f"DNNL_ROOT is {root}, which lacks oneDNN 3's libdnnl.so.3 or headers")
        return Library(Path(root, "include"), {"libdnnl.so.3": library})
    library = _named(_installed_files("onednn-cpu-gomp"), "libdnnl.so.3")
    header = _named(_installed_files("onednn-devel-cpu-gomp"), "dnnl_common.h")
    if library is None or header is None:
        return None
    return Library(header.parents[2], {"libdnnl.so.3": library})


def find_openblas() -> Library | None:
    files = _installed_files("scipy-openblas32")
    library, header = _named(files, "libscipy_openblas.so"), _named(files, "cblas.h")
    if library is None or header is None:
        return None
    # The Fortran runtime that it may need lies beside it, and is found through $ORIGIN.
    beside = [file for file in files if file.parent == library.parent and ".so" in file.name]
    return Library(header.parent, {file.name: file for file in beside})


def bundle(libraries: list[Library], folder: Path) -> None:
    """Copies the libraries, and their licences with them."""
    wanted = {name: source for library in libraries for name, source in library.files.items()}
    wanted |= {notice.name: notice for notice in Path("licenses").iterdir() if libraries}
    folder.mkdir(parents=True, exist_ok=True)
    for stale in [file for file in folder.iterdir() if file.name not in wanted]:
        stale.unlink()
    for name, source in wanted.items():
        if not (folder / name).exists() or (folder / name).stat().st_size != source.stat().st_size:
            replace_file(source, folder / name)


def replace_file(source: Path, target: Path) -> None:
    """Copies under a new inode: overwriting a library that is in use would crash its user."""
    partial = target.with_name(target.name + ".partial")
    shutil.copy(source, partial)
    partial.replace(target)
