"""Downloaded weights and their cache, which is PyTorch's, and models that a hubconf.py offers."""

import builtins
import contextlib
import hashlib
import importlib.util
import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any
from urllib.parse import urlparse
from urllib.request import Request, urlopen

import mytorch
from mytorch import _not_yet

try:
    from tqdm import tqdm
except ImportError:
    from mytorch.utils._progress import Progress as tqdm

__all__ = [
    "download_url_to_file",
    "get_dir",
    "help",
    "list",
    "load",
    "load_state_dict_from_url",
    "set_dir",
]

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")  # finds bfd8deac in resnet18-bfd8deac.pth
ENV_TORCH_HOME = "TORCH_HOME"
ENV_XDG_CACHE_HOME = "XDG_CACHE_HOME"
DEFAULT_CACHE_DIR = "~/.cache"
MODULE_HUBCONF = "hubconf.py"
READ_DATA_CHUNK = 128 * 1024

_hub_dir: str | None = None


def _get_torch_home() -> str:
    caches = os.environ.get(ENV_XDG_CACHE_HOME) or DEFAULT_CACHE_DIR
    return os.path.expanduser(os.environ.get(ENV_TORCH_HOME) or os.path.join(caches, "torch"))


def get_dir() -> str:
    """What `set_dir` chose, or `hub` in $TORCH_HOME, $XDG_CACHE_HOME/torch or ~/.cache/torch."""
    return os.path.join(_get_torch_home(), "hub") if _hub_dir is None else _hub_dir


def set_dir(d: str | os.PathLike[str]) -> None:
    """Sets the folder for downloads, in place of the one that the environment gives."""
    global _hub_dir
    _hub_dir = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """`dst` changes only once the whole file is here and its SHA-256 starts with `hash_prefix`."""
    dst = os.path.realpath(os.path.expanduser(dst))
    partial = os.path.join(os.path.dirname(dst), f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            digest = _fetch(url, file, progress)
        if hash_prefix is not None and not digest.startswith(hash_prefix):
            raise RuntimeError(f'invalid hash value (expected "{hash_prefix}", got "{digest}")')
        os.replace(partial, dst)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)


def _fetch(url: str, file: io.BufferedWriter, progress: bool) -> str:
    digest = hashlib.sha256()
    with urlopen(Request(url, headers={"User-Agent": "mytorch.hub"})) as response:
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else None
        with tqdm(total=total, disable=not progress, unit="B", unit_scale=True) as bar:
            while chunk := response.read(READ_DATA_CHUNK):
                file.write(chunk)
                digest.update(chunk)
                bar.update(len(chunk))
    if total is not None and file.tell() < total:
        raise ConnectionError(f"the download of {url} ended after {file.tell()} of {total} bytes")
    return digest.hexdigest()


def load_state_dict_from_url(
    url: str,
    model_dir: str | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = False,
) -> Any:
    """Loads a checkpoint, which it downloads unless `model_dir` has a file of that name.

    `model_dir` defaults to `checkpoints` in `get_dir()`. With `check_hash`, a download whose name
    is like `name-<hex digits>.ext` must have a SHA-256 that starts with those digits. Unless
    `weights_only`, the file can run any code.
    """
    name = file_name or os.path.basename(urlparse(url).path)
    if name in ("", ".", ".."):
        raise ValueError(f"{url} does not end in the name of a file: give file_name")
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir
    path = os.path.join(os.path.expanduser(folder), name)
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        print(f'Downloading: "{url}" to {path}')
        found = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, found[1] if found else None, progress=progress)
    return mytorch.load(_unzipped(path), map_location=map_location, weights_only=weights_only)


def _unzipped(path: str) -> str | io.BytesIO:
    """A zip of one file is a packed checkpoint. A checkpoint that is itself a zip has several."""
    with open(path, "rb") as file:
        if file.read(4) == b"PK\3\4" and zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                if len(members := archive.infolist()) == 1:
                    return io.BytesIO(archive.read(members[0]))
    return path


@contextlib.contextmanager
def _hubconf(folder: Any, is_local: bool) -> Iterator[ModuleType]:
    """Runs the folder's hubconf.py, and lets it import its neighbours meanwhile."""
    if not is_local:
        raise NotImplementedError(
            _not_yet.message("fetching of repositories from GitHub")
            + f" Clone {folder}, and call hub.load(folder, name, source='local')."
        )
    folder = os.path.abspath(os.path.expanduser(folder))
    spec: Any = importlib.util.spec_from_file_location(
        "hubconf", os.path.join(folder, MODULE_HUBCONF)
    )
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module)
        yield module
    finally:
        sys.path.remove(folder)


def _entry(module: ModuleType, model: str) -> Callable[..., Any]:
    if not isinstance(model, str):
        raise ValueError(f"model must be the name of a function, not {model!r}")
    wanted = getattr(module, "dependencies", None) or ()
    if missing := [name for name in wanted if importlib.util.find_spec(name) is None]:
        raise RuntimeError(f"Missing dependencies: {', '.join(missing)}")
    entry = getattr(module, model, None)
    if not callable(entry):
        raise RuntimeError(f"Cannot find callable {model} in hubconf, which has {_names(module)}")
    return entry


def _names(module: ModuleType) -> builtins.list[str]:
    return [name for name in dir(module) if name[0] != "_" and callable(getattr(module, name))]


def load(
    repo_or_dir: Any,
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: Any = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Calls the function `model` of a folder's hubconf.py. `source` must be "local".

    As in PyTorch, the four options that follow `source` concern GitHub alone.
    """
    if source.lower() not in ("github", "local"):
        raise ValueError(f'Unknown source: "{source}". Allowed values: "github" | "local".')
    with _hubconf(repo_or_dir, source.lower() == "local") as module:
        return _entry(module, model)(*args, **kwargs)


def list(
    github: Any,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Any = "check",
    verbose: bool = True,
) -> builtins.list[str]:
    """The functions of a hubconf.py. Only the absolute path of a folder is served."""
    with _hubconf(github, os.path.isabs(github)) as module:
        return _names(module)


def help(
    github: Any,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Any = "check",
) -> str | None:
    """The docstring of one of those functions."""
    with _hubconf(github, os.path.isabs(github)) as module:
        return _entry(module, model).__doc__
